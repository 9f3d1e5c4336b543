; What C++ adds to `c.scm`.

(namespace_identifier) @use @only.type @form.space

[(if_statement) (while_statement) (switch_statement) (for_range_loop) (catch_clause) (lambda_expression)] @scope
(base_class_clause) @scope.outer
[(for_range_loop) (optional_parameter_declaration) (variadic_parameter_declaration) (alias_declaration)
 (concept_definition)] @_declaration
(class_specifier) @_specifier
(template_declaration) @_template
(friend_declaration (_) @_friend)
[(catch_clause parameters: (_) @_own_parameters) (lambda_expression declarator: (_ parameters: (_) @_own_parameters))]
(type_parameter_declaration (type_identifier) @local.type)
(variadic_type_parameter_declaration (type_identifier) @local.type)
(optional_type_parameter_declaration name: (_) @local.type)
(lambda_capture_initializer left: (_) @local right: (_) @value)
(structured_binding_declarator (identifier) @local)

(namespace_definition) @_namespace
(namespace_alias_definition name: (_) @alias (_) @module .) @import @in.import
(using_declaration) @_using @in.import

(this) @form.this
(qualified_identifier) @_qualified
[(template_type) (template_function) (template_method)] @_instantiation
(dependent_type (_) @value) @same
(dependent_name (_) @value) @same
(new_expression type: (_) @callee) @new
(field_initializer . (field_identifier) @form.initialized)
(field_initializer . (_) @constructs)
(compound_literal_expression type: (_) @constructs)
(template_argument_list (type_descriptor type: (_) @constructs !declarator))
