; What C and C++ share. A declarator nests to any depth, so `c/symbols/declarations.py` takes each `@_declaration` apart.

[(identifier) (type_identifier) (field_identifier)] @use

(compound_statement) @scope @_block
(for_statement) @scope
[(function_definition) (declaration) (field_declaration) (type_definition) (parameter_declaration)] @_declaration
[(struct_specifier) (union_specifier) (enum_specifier)] @_specifier
(parameter_list) @_parameter_list
(enumerator name: (_) @name) @definition.constant

[(number_literal) (string_literal) (char_literal) (primitive_type) (sized_type_specifier)] @literal
(type_descriptor type: (_) @value) @same @in.type
(field_expression) @_access
(call_expression) @_invocation
(cast_expression type: (_) @type) @cast
(compound_literal_expression type: (_) @type value: (_) @cast) @cast
(parenthesized_expression (_) @value) @same
(assignment_expression left: (_) @value) @same
(conditional_expression consequence: (_) @value alternative: (_) @value) @same
(pointer_expression "&" argument: (_) @value) @same
(pointer_expression "*" argument: (_) @object) @form.target
(subscript_expression argument: (_) @object) @form.item

(initializer_list) @_initializers
(offsetof_expression type: (_) @type member: (_) @form.offset)
