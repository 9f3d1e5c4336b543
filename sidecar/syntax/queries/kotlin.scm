; The grammar names few fields, so `KotlinSymbols.expand` finds the parts of each declaration.

(identifier) @use
((identifier) @ignore @nothing (#eq? @ignore "null"))
((identifier) @ignore (#any-of? @ignore "true" "false" "class" "break" "continue"))
(return_expression label: (_) @ignore)
(this_expression (identifier) @ignore)
(super_expression (identifier) @ignore)

; Packages

(package_header (qualified_identifier) @package @rule.ignore)
(import (qualified_identifier)) @rule.import

; Locals

[(block) (for_statement) (when_expression) (catch_block) (delegation_specifiers) (primary_constructor)] @scope
[(anonymous_function) (anonymous_initializer) (getter) (setter)] @scope.function
(lambda_literal) @scope.function @rule.lambda
(type_parameters) @rule.type_parameters
(function_type_parameters (parameter . (identifier) @ignore))
(function_value_parameters (parameter . (identifier) @local (_) @type))
(class_parameter (identifier) @local . (type) @type)
(setter (identifier) @local)
(catch_block (identifier) @local . (_) @type)
(variable_declaration (identifier) @local . (_)? @type)
(when_subject (variable_declaration (identifier) @local) . (_) @value)
(for_statement (variable_declaration (identifier) @local) . "in" @value @form.item . (_) @argument)
[(is_expression) (as_expression) (type_test)] @rule.narrowing

; Types and members

(class_declaration name: (_) @name) @definition.class
(object_declaration name: (_) @name) @definition.object
(object_literal (class_body "{" @name) @definition.object.anonymous)
(companion_object name: (_) @name @value @self.type) @definition.constant
(enum_entry (identifier) @name @type @self.type) @definition.constant
(enum_entry (identifier) @rule.constant)
(enum_entry (identifier) @base (class_body "{" @name) @definition.object.anonymous)
(type_alias type: (_) @name "=" (_) @type) @definition.type
(function_declaration name: (_) @name) @definition.function @inputs @form.inputs
(secondary_constructor "constructor" @name) @definition.constructor
(property_declaration (variable_declaration (identifier) @name)) @definition.property @inputs @form.inputs
(class_parameter ["val" "var"] . (identifier) @name) @definition.property.hoisted
(primary_constructor) @rule.parameters
(constructor_delegation_call ["this" "super"] @rule.constructor)

; Expressions

[(number_literal) (float_literal)] @literal
(string_literal) @literal @rule.template
(multiline_string_literal) @literal
[(return_expression) (throw_expression)] @nothing
(this_expression) @form.this
(super_expression) @super
(super_expression (user_type) @type) @cast
(navigation_expression . (_) @object (identifier) @name .) @member
(callable_reference (identifier) @only.function .)
(navigation_expression "::" . (identifier) @only.function)
(callable_reference . (_) @object . (identifier) @name .) @member
(call_expression . [(identifier) (navigation_expression) (unary_expression)] @callee) @arguments @call @form.call
(call_expression . (call_expression) @value . (annotated_lambda) .) @same
(infix_expression . (_) @object . (identifier) @name @member @callee . (_)) @arguments @call @form.call
(constructor_invocation (user_type) @callee) @new
(value_argument . (identifier) @rule.keyword . "=")
(index_expression . (_) @argument) @form.indexed
(as_expression right: (_) @type) @cast
(object_literal (class_body) @type @self.type) @cast
(parenthesized_expression (_) @value) @same
(unary_expression argument: (_) @value) @same
(binary_expression left: (_) @value "?:" right: (_) @value) @same
(if_expression ")" . (_) @value "else" . (_) @value) @same

; Written types

(user_type (identifier) @only.type @in.type)
(user_type (identifier) @value .) @same
(user_type (identifier) @object . (type_arguments (_) @argument) .) @generic
(user_type (identifier) @object . (type_arguments)? . (identifier) @name @member)
(nullable_type (_) @value .) @same
(type_projection (_) @value .) @same
