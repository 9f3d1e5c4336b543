; Follows javascript.scm.

(type_identifier) @use @in.type

; Declarations

[(function_signature) (abstract_class_declaration) (interface_declaration) (type_alias_declaration) (enum_declaration)
  (module) (internal_module)] @expand.declaration
(ambient_declaration) @expand.ambient
(import_alias . (identifier) @alias (_) @value) @import
[(function_type) (constructor_type) (call_signature) (construct_signature) (method_signature)] @expand.signature
[(index_signature) (conditional_type)] @scope
(index_signature name: (_) @local)
(mapped_type_clause name: (_) @local.type)
(infer_type . (type_identifier) @local.type)
(type_parameter name: (_) @local.type constraint: (_)? @value)
(tuple_type (_ name: (identifier) @ignore))

; Expressions

(as_expression . (_) @value "const") @same
(as_expression "as" . (_) @type) @cast
[(satisfies_expression) (non_null_expression) (instantiation_expression)] @form.first
(new_expression type_arguments: (_)) @form.new

; Types

[(type_annotation) (constraint) (parenthesized_type) (readonly_type) (union_type) (intersection_type)] @form.all
[(literal_type) (template_literal_type) (index_type_query)] @literal
(predefined_type) @form.predefined
(this_type) @self.type
(array_type (_) @argument) @generic
(generic_type name: (_) @object) @form.generic
(function_type) @form.function
(nested_identifier object: (_) @object property: (_) @name) @member
(nested_type_identifier module: (_) @object name: (_) @name) @member
(type_query (_) @value) @form.typeof @in.type
(lookup_type . (_) @object (literal_type (string . (string_fragment) @name .) @member @value)) @form.typeof
