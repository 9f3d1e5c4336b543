; Much in Ruby is defined by a call, so `ruby/calls.py` takes each `@_call` and `@_container` apart.

(identifier) @form.name
(constant) @form.constant
[(instance_variable) (class_variable)] @form.field
(global_variable) @use
(call) @_call
(super) @form.super

; Definitions

[(class) (module)] @_container
(superclass) @scope.outer
[(method name: (_) @name) (singleton_method name: (_) @name)] @definition.function.hoisted
(method name: (identifier) @name (#eq? @name "initialize")) @definition.constructor.hoisted
[(method) (singleton_method)] @_method
(return (argument_list . (_) @value .)) @return
(alias name: (_) @name alias: (_) @form.sent) @definition.function.hoisted

[(assignment) (operator_assignment)] @_assignment

; Locals

[(block) (do_block) (lambda) (singleton_class)] @scope
[(method_parameters (identifier) @local) (block_parameters (identifier) @local) (lambda_parameters (identifier) @local)
 (destructured_parameter (identifier) @local) (exception_variable (identifier) @local)
 (array_pattern (identifier) @local) (find_pattern (identifier) @local) (keyword_pattern value: (identifier) @local)
 (keyword_pattern key: (hash_key_symbol) @local !value) (as_pattern name: (_) @local)
 (in_clause pattern: (identifier) @local) (for pattern: (identifier) @local)
 (optional_parameter name: (_) @local) (keyword_parameter name: (_) @local) (splat_parameter name: (_) @local)
 (hash_splat_parameter name: (_) @local) (block_parameter name: (_) @local)]
(for pattern: (left_assignment_list (identifier) @local))

; Expressions

[(string) (integer) (float) (array) (hash) (regex) (simple_symbol) (string_array) (symbol_array)] @literal
(self) @form.self
(scope_resolution scope: (_) @object name: (_) @name) @member
(scope_resolution !scope name: (_) @value @form.root) @same
(pair key: (hash_key_symbol) @form.name !value)
(block_argument (simple_symbol) @form.symbol)
(parenthesized_statements (_) @value .) @same
(binary left: (_) @value operator: ["||" "or"] right: (_) @value) @same
(conditional consequence: (_) @value alternative: (_) @value) @same
