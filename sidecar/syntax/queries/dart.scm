; The grammar lays signatures and bodies, written types and chains of members out flat. `dart/bindings.py` joins them.

[(comment) (documentation_comment)] @comment

; Libraries

(import_or_export) @in.import
[(import_specification) (library_export)] @_directive
(part_directive (uri) @module) @import.all @export.all @rule.parts
(part_of_directive [(uri) (dotted_identifier_list)] @module) @link.all @rule.library
(library_name (dotted_identifier_list) @package)

; Locals

[(block) (for_statement) (for_element) (switch_statement_case) (switch_expression_case) (if_element)] @scope
(formal_parameter (formal_parameter_list) @scope)
(function_type) @scope
(function_expression) @_closure
(type_parameters) @rule.type_parameters
[(formal_parameter) (variable_pattern) (for_loop_parts)] @_local
(catch_clause) @_catch
(catch_parameters (identifier) @local)
(pattern_variable_declaration) @_unpacking

; Types and members. An extension counts as a trait whose base is the type that it is for.

(class_definition name: (_) @name) @definition.class
(class_definition (mixin_application_class (identifier) @name)) @definition.class
(enum_declaration name: (_) @name) @definition.enum
(mixin_declaration (identifier) @name (class_body) @body) @definition.trait
(extension_declaration name: (_) @name) @definition.trait
(extension_declaration "extension" @name !name) @definition.trait.anonymous
(extension_type_declaration name: (_) @name) @definition.class
(representation_declaration type: (_) @type name: (_) @name) @definition.field
(enum_constant name: (_) @name @type @self.type) @definition.constant
(type_alias) @_alias
[(function_signature) (getter_signature) (setter_signature) (operator_signature) (constructor_signature)
  (constant_constructor_signature) (factory_constructor_signature) (redirecting_factory_constructor_signature)] @_function
[(initialized_identifier_list) (static_final_declaration_list) (identifier_list) (initialized_variable_definition)]
  @_variables
(expression_statement . (identifier) @_test . (selector (argument_part (arguments . (argument . (string_literal) @name)
  . (_) @body))) (#match? @_test "^(group|test[A-Za-z]*|[a-z]+Test)$")) @definition.test.unbound

; The facts need nothing below this line.

[(identifier) (identifier_dollar_escaped) (type_identifier)] @use
[(label (identifier) @ignore) (dotted_identifier_list (identifier) @ignore) (typed_identifier (identifier) @ignore)
  (break_statement (identifier) @ignore) (continue_statement (identifier) @ignore)
  (record_type_field (identifier) @ignore) (symbol_literal (identifier) @ignore)]

; Expressions

[(string_literal) (decimal_integer_literal) (decimal_floating_point_literal) (true) (false)] @literal
[(null_literal) (throw_expression)] @nothing
(this) @self
(super) @super
[(selector) (unconditional_assignable_selector) (conditional_assignable_selector) (argument_part)] @_step
(cascade_section) @_cascade
[(new_expression) (const_object_expression) (constructor_invocation) (annotation) (scoped_identifier) (qualified)
  (constructor_param) (super_formal_parameter) (initializer_list_entry) (redirection) (constructor_tearoff)] @_dotted
(field_initializer (identifier) @name @member . "=" @object @self)
(dot_shorthand "." @object (identifier) @name) @member
(relational_expression . (relational_expression) . (relational_operator) . (parenthesized_expression)) @_generic_call
(object_pattern) @_object_pattern
(type_cast_expression (type_cast) @_cast)
[(parenthesized_expression (_) @value .) (await_expression (_) @value .) (unary_expression . (await_expression) @value)
  (assignable_expression (_) @value .)] @same
(conditional_expression (_) @value . ":" (_) @value .) @same

; Written types

(type_identifier) @in.type @_type
(type_arguments) @_type_arguments
