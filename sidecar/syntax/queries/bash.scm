; Functions and variables have names of their own, so `bash.py` makes the uses from the `@named` roles.

(comment) @comment
(function_definition name: (word) @name) @definition.function @_function
(command name: (command_name) @_test . (string) (#eq? @_test "@test")) @_case
(variable_assignment name: (variable_name)) @_assignment
(declaration_command) @_declaration
[(command (variable_assignment) @_passing) (pipeline (variable_assignment) @_passing)]

(command name: (command_name) @_name . argument: (_) @module (#any-of? @_name "source" "." "\\." "load")) @import.all
(command name: (command_name) @module (#match? @module "/.*\\.(ba)?sh\"?$")) @link
(command name: (command_name) @_name argument: (_) @module
  (#any-of? @_name "bash" "sh" "exec" "run") (#match? @module "\\.(ba)?sh\"?$")) @link

(command_name (word) @named.command)
(variable_name) @named.variable
([(unset_command (word) @_flag (variable_name) @named.function)
  (declaration_command (word) @_flag (variable_name) @named.function)] (#match? @_flag "^-.*[fF]"))
[(regex) (extglob_pattern)] @named.pattern
[(command argument: (word) @named.word) (unset_command (word) @named.word) (declaration_command (word) @named.word)
 (unary_expression (word) @named.word) (binary_expression (word) @named.word) (postfix_expression (word) @named.word)
 (subscript index: (word) @named.word) (variable_assignment value: (word) @named.word) (array (word) @named.word)
 (ERROR (word) @named.word) (for_statement value: (word) @named.word) (command argument: (string . (string_content) @named.word .))]
(command name: (command_name) @_name argument: [(raw_string) (string) (concatenation)] @named.code
  (#any-of? @_name "trap" "eval" "alias" "bash" "sh" "let"))
(command argument: (word) @_shell . argument: (word) @_flag . argument: [(raw_string) (string)] @named.code
  (#any-of? @_shell "bash" "sh") (#eq? @_flag "-c"))
(command_name (string . (string_content) @named.word .))
(declaration_command "export" [(variable_name) @exported (variable_assignment name: (variable_name) @exported)])
