; `lua.py` reads the statements that define something, since it takes the whole file to tell a table that is a class.

(identifier) @use
(comment) @comment
[(goto_statement (identifier) @ignore) (label_statement (identifier) @ignore) (attribute (identifier) @ignore)]
(field . name: (identifier) @ignore)

(variable_declaration) @_local
(assignment_statement) @_assignment
(function_declaration) @_function
(chunk (return_statement (expression_list . (_) @_returned)))
(parameters (identifier) @local)
(for_numeric_clause name: (identifier) @local)
(for_generic_clause (variable_list (identifier) @local))
(return_statement (expression_list . (_) @value)) @return
(function_call name: (identifier) @_test (arguments . (string) @name (function_definition) @body)
  (#any-of? @_test "describe" "context" "it" "test")) @definition.test

(function_definition) @scope.function @_unnamed
[(do_statement) (for_statement) (while_statement) (repeat_statement) (else_statement) (elseif_statement)] @scope
(if_statement consequence: (block) @scope)

(dot_index_expression table: (_) @object field: (identifier) @name) @member
(method_index_expression table: (_) @object method: (identifier) @name) @member
(bracket_index_expression table: (_) @object field: (string content: (_) @name)) @member
(function_call name: (_) @callee) @call
(function_call name: (identifier) @_name (arguments . (string content: (_) @module) .)
  (#any-of? @_name "require" "dofile")) @form.require @link
(function_call name: (identifier) @_name (arguments . (identifier) @_first . (string content: (_) @module))
  (#eq? @_name "pcall") (#eq? @_first "require")) @link
(function_call name: (identifier) @_name (arguments (_) @value) (#eq? @_name "setmetatable")) @same
(table_constructor (field name: (identifier) @_name value: (_) @value) (#eq? @_name "__index")) @same
[(parenthesized_expression (_) @value) (binary_expression left: (_) @value operator: "or" right: (_) @value)] @same
[(string) (number) (true) (false)] @literal
(nil) @nothing
