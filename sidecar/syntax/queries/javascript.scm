; What JavaScript and TypeScript share. `javascript/declarations.py` turns each `@expand` into other roles.

[(identifier) (shorthand_property_identifier)] @use

; Scopes

[(statement_block) (for_statement) (for_in_statement) (catch_clause) (switch_body)] @scope
(decorator) @scope.outer

; Declarations

[(lexical_declaration) (variable_declaration)] @expand.variables
(for_in_statement) @expand.loop
(catch_clause parameter: (_)) @expand.catch
[(function_declaration) (generator_function_declaration) (class_declaration)] @expand.declaration
[(arrow_function) (function_expression) (generator_function)] @expand.function
(class) @expand.class
(object) @expand.object
(assignment_expression) @expand.assignment
(import_statement) @expand.import
(export_statement) @expand.export
(this) @expand.this
(return_statement (_) @value) @return

; Expressions

[(string) (template_string) (number) (true) (false) (regex) (array)] @literal
[(null) (undefined)] @nothing
(super) @super
(member_expression object: (_) @object property: (_) @name) @member
(subscript_expression object: (_) @object) @index
(subscript_expression object: (_) @object index: (string . (string_fragment) @name .)) @member
(call_expression function: (_) @callee) @call @expand.call
(new_expression constructor: (_) @callee) @new
(parenthesized_expression (_) @value) @same
(await_expression (_) @value) @same
(augmented_assignment_expression right: (_) @value) @same
(augmented_assignment_expression left: [(identifier) @assign (member_expression property: (_) @assign.member)]
  operator: ["&&=" "||=" "??="] right: (_) @value)
(ternary_expression consequence: (_) @value alternative: (_) @value) @same
(binary_expression left: (_) @value operator: ["||" "??"] right: (_) @value) @same
(binary_expression operator: "&&" right: (_) @value) @same
