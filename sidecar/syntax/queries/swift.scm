[(comment) (multiline_comment)] @comment
(import_declaration (identifier . (simple_identifier) @module @ignore)) @import.all @in.import

; Locals. `swift/bindings.py` finds those of patterns and conditions.

[(statements) (for_statement) (while_statement) (switch_entry) (catch_block)] @scope
(lambda_literal "{" @rule.closure) @scope.function
(catch_block (catch_keyword) @rule.catch !error)
[(if_statement) (guard_statement) (while_statement)] @_conditions
[(switch_pattern (pattern) @_pattern) (catch_block error: (_) @_pattern)]
(for_statement) @_loop
(type_parameters) @rule.type_parameters
(parameter name: (simple_identifier) @local ":" (_) @type .)
(parameter name: (simple_identifier) @local ":" (_) @argument . "..." @type @generic)
(lambda_parameter name: (simple_identifier) @local)
(lambda_parameter name: (simple_identifier) @local ":" (_) @type .)
(capture_list_item name: (simple_identifier) @local value: (_) @value)
[(computed_setter (simple_identifier) @local) (willset_clause (simple_identifier) @local)
  (didset_clause (simple_identifier) @local)]
(pattern (pattern bound_identifier: (_) @local) "as" (_) @type)

; Types and members. Several properties may share a declaration, so `swift/bindings.py` finds them too.

(class_declaration declaration_kind: _ . name: (_) @name (inheritance_specifier (_) @base @scope.outer)) @definition.class
(class_declaration declaration_kind: ["class" "actor"] . name: (_) @name) @definition.class
(class_declaration declaration_kind: "struct" . name: (_) @name) @definition.struct
(class_declaration declaration_kind: "enum" . name: (_) @name) @definition.enum
(class_declaration declaration_kind: "extension" . name: (_) @name @scope.outer) @definition.extension
(protocol_declaration name: (_) @name) @definition.interface
(protocol_declaration name: (_) @name (inheritance_specifier (_) @base @scope.outer)) @definition.interface
(typealias_declaration name: (type_identifier) @name "=" . (_) @type) @definition.type
(associatedtype_declaration name: (type_identifier) @name) @definition.type
[(function_declaration) (protocol_function_declaration)] @_function
(macro_declaration (simple_identifier) @name) @definition.macro
(init_declaration "init" @name) @definition.constructor @parameters
(deinit_declaration "deinit" @name) @definition.method.unbound
(subscript_declaration "subscript" @name (computed_property) @body) @definition.method.unbound
(enum_entry name: (simple_identifier) @name @type @self.type) @definition.constant
(enum_entry name: (simple_identifier) @name . (enum_type_parameters) @parameters) @definition.constant
[(property_declaration) (protocol_property_declaration)] @_property

; The facts need nothing below this line.

[(simple_identifier) (type_identifier)] @use
(value_argument_label (simple_identifier) @ignore)
(parameter external_name: (_) @ignore)
(lambda_parameter external_name: (_) @ignore)
(enum_type_parameters (simple_identifier) @ignore)
(tuple_type_item (simple_identifier) @ignore)
(tuple_expression name: (_) @ignore)
(call_suffix name: (_) @ignore)
(attribute . (user_type (type_identifier) @ignore) (#match? @ignore "^[a-z]"))
(directive (simple_identifier) @ignore)
(availability_condition (identifier (simple_identifier) @ignore))

; Expressions. The grammar reads `a + b.c()` as a call of `a + b.c`.

[(line_string_literal) (multi_line_string_literal)] @form.string
[(integer_literal) (real_literal) (boolean_literal)] @literal
(nil_literal) @nothing
(self_expression) @self
(super_expression) @super
((simple_identifier) @ignore @self.type (#eq? @ignore "Self"))
(navigation_expression . (_) @object suffix: (_ suffix: (simple_identifier) @name)) @member
(navigation_expression . (_) @value suffix: (_ suffix: (simple_identifier) @ignore) (#eq? @ignore "self")) @same
(prefix_expression operation: "." @object @form.expected target: (simple_identifier) @name) @member
(prefix_expression operation: "." @_dot @form.expected target: (navigation_expression) @value) @same
(pattern "." @object @form.expected . (simple_identifier) @name @member)
(pattern (user_type) @object . "." . (simple_identifier) @name @member)
(key_path_expression (type_identifier) @type) @cast
(call_expression . (_) @callee (call_suffix . (_ . ["(" "{"])) @arguments) @call @form.call
(call_expression . (_) @argument (call_suffix (value_arguments "["))) @form.indexed
(call_expression . (_) @argument (call_suffix . (lambda_literal "{" @form.handed)))
(call_expression . (_ rhs: (_) @value) @same)
(call_expression . [(nil_coalescing_expression if_nil: (_) @value) (range_expression end: (_) @value)] @same)
(prefix_expression operation: [(bang) "-" "&"] target: (_) @value) @same
(constructor_expression constructed_type: (_) @callee) @new
(as_expression (as_operator) . (_) @type) @cast
(try_expression expr: (_) @value) @same
(await_expression expr: (_) @value) @same
(postfix_expression target: (_) @value operation: (bang)) @same
(tuple_expression . value: (_) @value .) @same
(directly_assignable_expression (_) @value) @same

; Written types

(user_type (type_identifier) @only.type @in.type)
(user_type (type_identifier) @value .) @same
(user_type (type_identifier) @object . (type_arguments (_) @argument) .) @generic
(user_type (type_identifier) @object . (type_arguments)? . (type_identifier) @name @member)
(array_type (_) @argument) @generic
(dictionary_type (_) @argument . (_) @argument) @generic
(type_annotation (_) @value .) @same
(optional_type wrapped: (_) @value) @same
[(opaque_type (_) @value) (existential_type (_) @value) (protocol_composition_type (_) @value)] @same
