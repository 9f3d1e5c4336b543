; The roles @imported, @binds and @keyed are read by `go/bindings.py`.

[(identifier) (package_identifier)] @use
(type_identifier) @use @in.type

(package_clause (package_identifier) @package @ignore)
(import_spec) @imported

; Scopes

[(block) (if_statement) (for_statement) (expression_switch_statement)
 (expression_case) (type_case) (default_case) (communication_case)] @scope
(func_literal) @scope.function @binds @form.literal
[(function_declaration) (method_declaration) (type_parameter_declaration) (short_var_declaration) (var_spec)
 (const_declaration) (range_clause) (receive_statement) (type_switch_statement)] @binds
(parameter_declaration name: (_) @ignore)
(variadic_parameter_declaration name: (_) @ignore)
(composite_literal type: (_) @type) @cast @keyed
(composite_literal type: (qualified_type) @value) @form.literal

; Definitions

(function_declaration name: (_) @name result: (_)? @type (#not-eq? @name "_")) @definition.function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name result: (_)? @type (#not-eq? @name "_")) @definition.method

(source_file (var_declaration (var_spec name: (identifier) @name @value) @definition.variable) (#not-eq? @name "_"))
(source_file (var_declaration (var_spec_list (var_spec name: (identifier) @name @value) @definition.variable))
  (#not-eq? @name "_"))
(source_file (const_declaration (const_spec name: (identifier) @name @value) @definition.constant) (#not-eq? @name "_"))

(type_alias name: (_) @name type: (_) @type (#not-eq? @name "_")) @definition.type
(type_spec name: (_) @name type: (_) @type (#not-eq? @name "_")) @definition.newtype
(type_spec name: (_) @name type: (struct_type (_) @body) (#not-eq? @name "_")) @definition.struct
(type_spec name: (_) @name type: (interface_type "{" @body) (#not-eq? @name "_")) @definition.interface
(type_spec name: (_) @name type: (struct_type (_ (field_declaration !name type: (_) @base)))) @definition.struct
(type_spec name: (_) @name type: (interface_type (type_elem . (_) @base .))) @definition.interface
(type_spec type: (interface_type (method_elem name: (_) @name result: (_)? @type) @definition.method))
(type_spec type: (struct_type (_ (field_declaration name: (_) @name type: (_) @type) @definition.field))
  (#not-eq? @name "_"))

; Expressions

[(selector_expression operand: (_) @object field: (_) @name) (qualified_type package: (_) @object name: (_) @name)] @member
(call_expression function: (_) @callee) @call
(call_expression function: (identifier) @_maker arguments: (argument_list . (_) @type)
  (#any-of? @_maker "new" "make")) @cast
(call_expression function: (identifier) @_append arguments: (argument_list . (_) @value)
  (#eq? @_append "append")) @same
(type_assertion_expression type: (_) @type) @cast
(type_conversion_expression type: (generic_type) @callee) @call
(type_conversion_expression type: (_) @type) @cast
(parenthesized_expression (_) @value) @same
(slice_expression operand: (_) @value) @same
(unary_expression operator: ["&" "*"] operand: (_) @value) @same
(unary_expression operator: "<-" operand: (_) @object) @form.item
(index_expression operand: (_) @object) @form.item

; Types

(pointer_type (_) @value) @same
(pointer_type (qualified_type) @value) @form.type
(parenthesized_type (_) @value) @same
(generic_type type: (_) @object type_arguments: (type_arguments (type_elem (_) @argument))) @generic
(channel_type value: (_) @argument) @generic
[(slice_type) (array_type) (implicit_length_array_type) (map_type) (struct_type) (function_type)] @form.type
[(function_declaration result: (parameter_list) @form.type) (method_declaration result: (parameter_list) @form.type)
 (method_elem result: (parameter_list) @form.type) (function_type result: (parameter_list) @form.type)
 (func_literal result: (parameter_list) @form.type)]
