(identifier) @use

; Scopes

(lambda) @scope.function
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope
(default_parameter value: (_) @scope.outer)
(typed_default_parameter value: (_) @scope.outer)
(typed_default_parameter type: (_) @scope.outer)
(typed_parameter type: (_) @scope.outer)
(function_definition return_type: (_) @scope.outer)
(class_definition superclasses: (_) @scope.outer)
(decorator) @scope.outer
(global_statement (identifier) @passed_on)
(nonlocal_statement (identifier) @passed_on)

; Variables

(assignment left: (identifier) @name type: (_)? @type right: (_)? @value) @definition.variable
(assignment left: (_ [(identifier) @name (list_splat_pattern (identifier) @name)]) @_left
  (#match? @_left "^[(\\[*]|^\\w+\\s*,")) @definition.variable
(assignment left: (attribute object: (identifier) @object attribute: (_) @name) type: (_)? @type right: (_)? @value)
  @definition.field
(assignment left: (pattern_list (attribute object: (identifier) @object attribute: (_) @name))) @definition.field
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)]) right: (_) @type)
  @definition.type

(parameters (identifier) @local)
(lambda_parameters (identifier) @local)
(parameters (_ (identifier) @local) @_splat (#match? @_splat "^\\*"))
(lambda_parameters (_ (identifier) @local) @_splat (#match? @_splat "^\\*"))
(typed_parameter (_ (identifier) @local) @_splat (#match? @_splat "^\\*"))
(typed_parameter . (identifier) @local type: (_) @type)
(default_parameter name: (identifier) @local)
(typed_default_parameter name: (identifier) @local type: (_) @type)
(parameters . (identifier) @local @value @self (#eq? @local "self"))
(parameters . (identifier) @local @value @self.type (#eq? @local "cls"))

(for_statement left: (identifier) @local right: (_) @items)
(for_in_clause left: (identifier) @local right: (_) @items)
(for_statement left: (pattern_list (identifier) @local))
(for_in_clause left: (pattern_list (identifier) @local))
(for_statement left: (tuple_pattern (identifier) @local))
(for_in_clause left: (tuple_pattern (identifier) @local))
(pattern_list (tuple_pattern (identifier) @local))
(named_expression name: (identifier) @local.hoisted value: (_) @value)
(with_item (as_pattern . (_) @value (as_pattern_target (identifier) @local)))
(except_clause (as_pattern . (_) @type (as_pattern_target (identifier) @local)))
(as_pattern_target (tuple (identifier) @local))
(case_pattern (dotted_name . (identifier) @local .))

; Functions and classes

(function_definition name: (_) @name return_type: (_)? @type) @definition.function
(decorated_definition (function_definition name: (_) @name)) @definition.function
(decorated_definition (decorator) @_decorator (function_definition name: (_) @name)
  (#match? @_decorator "^@[\\w.]*(property|\\.setter|\\.deleter|reify)\\s*$")) @definition.property
(class_definition name: (_) @name) @definition.class
(class_definition name: (_) @name superclasses: (argument_list [(identifier) (attribute) (subscript) (call)] @base))
  @definition.class
(decorated_definition (class_definition name: (_) @name)) @definition.class
(return_statement (_) @value) @return

; Imports

(import_from_statement module_name: (_) @module name: (dotted_name (identifier) @name)) @import
(import_from_statement module_name: (_) @module
  name: (aliased_import name: (dotted_name (identifier) @name) alias: (_) @alias)) @import
(import_from_statement module_name: (_) @module (wildcard_import)) @import.all
(import_statement name: (dotted_name . (identifier) @module)) @import
(import_statement name: (aliased_import name: (_) @module alias: (_) @alias)) @import
(import_statement (dotted_name (identifier) @ignore))
(import_statement (aliased_import (dotted_name (identifier) @ignore)))
(import_from_statement module_name: (dotted_name (identifier) @ignore))
(relative_import (dotted_name (identifier) @ignore))
(module (expression_statement (_ left: (identifier) @_all right: (_ (string) @quoted @in.import)))
  (#eq? @_all "__all__"))

; Expressions

[(string) (concatenated_string) (integer) (float) (true) (false) (list) (dictionary) (set) (tuple)] @literal
(none) @nothing
(attribute object: (_) @object attribute: (_) @name) @member
(dotted_name . (identifier) @object . (identifier) @name .) @member
(call function: (_) @callee) @call
(call function: (identifier) @_super (#eq? @_super "super")) @super
(call function: (_) @_cast arguments: (argument_list . (_) @type) (#match? @_cast "^(\\w+\\.)?cast$")) @cast
(call function: (_) @object arguments: (argument_list (keyword_argument name: (_) @name) @keyword))
(parenthesized_expression (_) @value) @same
(await (_) @value) @same
(assignment right: (_) @value) @same
(boolean_operator (_) @value) @same
(binary_operator left: (_) @value "|" right: (_) @value) @same
(conditional_expression . (_) @value (_) @value .) @same
(subscript value: (_) @object subscript: (_) @argument) @generic

; Types

(type (_) @value) @same @in.type
(union_type (_) @value) @same
(generic_type (identifier) @object (type_parameter (_) @argument)) @generic
(member_type (_) @object (identifier) @name) @member
(type (string) @quoted)
