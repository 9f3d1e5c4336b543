; A value stands for its type here, and so do a pointer to it and a slice of it. `zig.py` reads the declarations.

(identifier) @use
(comment) @comment
[(block_label (identifier) @ignore) (break_label (identifier) @ignore)]

(variable_declaration) @_declaration
[(struct_declaration) (enum_declaration) (union_declaration) (opaque_declaration)] @_container @self.type
(function_declaration name: (identifier) @name type: (_) @value) @definition.function
(test_declaration "test" @name (block) @body) @definition.test
(container_field name: (identifier) @name (#not-eq? @name "_")) @definition.field.unbound
(container_field name: (identifier) @name type: (_) @value) @definition.field.unbound
(error_set_declaration (identifier) @name @definition.field.unbound)
(parameter name: (identifier) @name type: (_) @value) @local
(payload) @_payload
(return_expression . [(struct_declaration) (enum_declaration) (union_declaration)] @value) @return
(using_namespace_declaration (_) @value) @import.all

[(block) (function_signature) (if_statement) (if_expression) (for_statement) (for_expression) (while_statement)
 (while_expression) (catch_expression) (switch_case) (errdefer_statement)] @scope

[(parameter type: (_) @in.type) (container_field type: (_) @in.type) (variable_declaration type: (_) @in.type)
 (function_declaration type: (_) @in.type)]

(field_expression object: (_) @object member: (identifier) @name) @member
(field_expression . "." @object @form.expected member: (identifier) @name) @member
(error_type (identifier) @name) @member
(call_expression function: (_) @callee) @call
(builtin_function (builtin_identifier) @_name (#eq? @_name "@This")) @form.this
(builtin_function (builtin_identifier) @_name (arguments . (_) @value) (#eq? @_name "@as")) @same
(builtin_function (builtin_identifier) @_name (arguments (string (string_content) @module))
  (#eq? @_name "@import")) @form.module @link

[(struct_initializer . (_) @value) (null_coercion_expression . (_) @value) (dereference_expression . (_) @value)
 (index_expression object: (_) @value) (catch_expression . (_) @value) (unary_expression argument: (_) @value)
 (binary_expression left: (_) @value operator: "orelse") (error_union_type ok: (_) @value)
 (try_expression (_) @value .) (parenthesized_expression (_) @value .) (comptime_expression (_) @value .)
 (pointer_type (_) @value .) (nullable_type (_) @value .) (slice_type (_) @value .) (array_type (_) @value .)] @same

[(string) (multiline_string) (integer) (float) (character)] @literal
((builtin_type) @literal (#not-match? @literal "^(type|any)"))
