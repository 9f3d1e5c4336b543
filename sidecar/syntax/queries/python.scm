(identifier) @use

; Scopes

(lambda) @scope.function
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope
(default_parameter value: (_) @scope.outer (#not-match? @scope.outer "^lambda|\\sfor\\s"))
(typed_default_parameter value: (_) @scope.outer (#not-match? @scope.outer "^lambda|\\sfor\\s"))
(typed_default_parameter type: (_) @scope.outer)
(typed_parameter type: (_) @scope.outer)
(function_definition return_type: (_) @scope.outer)
(class_definition superclasses: (_) @scope.outer)
(decorator) @scope.outer
(list_comprehension body: (_) . (for_in_clause right: [(identifier) (attribute) (call) (subscript)] @scope.outer))
(set_comprehension body: (_) . (for_in_clause right: [(identifier) (attribute) (call) (subscript)] @scope.outer))
(dictionary_comprehension body: (_) . (for_in_clause right: [(identifier) (attribute) (call) (subscript)] @scope.outer))
(generator_expression body: (_) . (for_in_clause right: [(identifier) (attribute) (call) (subscript)] @scope.outer))
(global_statement (identifier) @passed_on)
(nonlocal_statement (identifier) @passed_on)

; Variables. A name with the form `target` stands for what its statement gives it.

(for_statement left: (identifier) @definition.variable @value @form.target)
(for_in_clause left: (identifier) @local @value @form.target)
(pattern_list (identifier) @definition.variable @value @form.target)
(tuple_pattern (identifier) @definition.variable @value @form.target)
(list_pattern (identifier) @definition.variable @value @form.target)
(list_splat_pattern (identifier) @definition.variable)
(dictionary_splat_pattern (identifier) @local)
(as_pattern_target (identifier) @definition.variable @value @form.target)
(as_pattern_target [(tuple (identifier) @definition.variable) (list (identifier) @definition.variable)])
(except_clause (as_pattern (as_pattern_target (identifier) @local)))
(named_expression name: (identifier) @name value: (_) @value) @definition.variable.hoisted
(case_pattern (dotted_name . (identifier) @local .))
(keyword_pattern (dotted_name . (identifier) @local .))
(case_pattern (as_pattern (identifier) @local))
(splat_pattern (identifier) @local)

(assignment left: (identifier) @name right: (_)? @value) @definition.variable
(assignment left: (identifier) @name type: (_) @type (#not-match? @type "^(\\w+\\.)?(Final|ClassVar|TypeAlias)$"))
  @definition.variable
(module (expression_statement (assignment left: (pattern_list (identifier) @name)) @definition.variable))
(assignment left: (attribute object: (identifier) @object attribute: (_) @name) right: (_)? @value) @definition.field
(assignment left: (attribute object: [(attribute) (call) (subscript)] attribute: (_) @assign.member) right: (_) @value)
(assignment left: (attribute object: (identifier) @object attribute: (_) @name) type: (_) @type
  (#not-match? @type "^(\\w+\\.)?Final$")) @definition.field
(pattern_list (attribute object: (identifier) @object attribute: (_) @name) @definition.field)

(parameters (identifier) @local)
(lambda_parameters (identifier) @local)
(typed_parameter . (identifier) @local type: (_) @type)
(default_parameter name: (identifier) @local)
(typed_default_parameter name: (identifier) @local type: (_) @type)
(parameters . (identifier) @local @value @self (#eq? @local "self"))
(parameters . (identifier) @local @value @self.type (#eq? @local "cls"))

; Functions and classes

(function_definition name: (_) @name return_type: (_)? @type) @definition.function
(decorated_definition (function_definition name: (_) @name)) @definition.function
(decorated_definition (decorator) @_decorator (function_definition name: (_) @name)
  (#match? @_decorator "^@[\\w.]*([pP]roperty\\w*|\\.[gs]etter|\\.deleter|reify|_attr)\\b")) @definition.property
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
(future_import_statement (dotted_name (identifier) @ignore))
(relative_import (dotted_name (identifier) @ignore))

; Expressions

[(string) (concatenated_string) (integer) (float) (true) (false) (dictionary) (comparison_operator)] @literal
[(list) (set) (list_comprehension) (set_comprehension) (dictionary_comprehension)] @literal
[(tuple) (expression_list)] @form.tuple
(none) @nothing
(attribute object: (_) @object attribute: (_) @name) @member
(call function: (_) @callee) @call @form.call
(call function: (_) @object arguments: (argument_list (keyword_argument name: (_) @name) @keyword))
(class_definition superclasses: (argument_list (keyword_argument name: (_) @ignore)))
(call function: [(call) (attribute)] @self.type (#any-of? @self.type "type(self)" "self.__class__"))
(raise_statement . [(identifier) (attribute)] @constructs)
(parenthesized_expression (_) @value) @same
(await (_) @value) @form.await
(yield) @form.yield
(assignment right: (_) @value) @same
(named_expression value: (_) @value) @same
(boolean_operator left: (_) @value right: (_) @value) @same
(binary_operator left: (_) @value "|" right: (_) @value) @same
(binary_operator left: (_) @object "/") @form.divided
(conditional_expression . (_) @value (_) @value .) @same
(subscript value: (_) @object subscript: (_) @argument) @generic
(subscript value: (_) @value subscript: (slice)) @same
(subscript value: (_) @object subscript: (integer) @argument) @form.part
(class_definition superclasses: (_) @_bases
  body: (block (expression_statement (assignment right: [(integer) (string) (call) (tuple) (expression_list)] @self)))
  (#match? @_bases "(Enum|Flag|Choices)\\s*[,)]"))

(class_pattern (dotted_name) @form.dotted)
(case_pattern (dotted_name) @form.dotted)
(keyword_pattern (dotted_name) @form.dotted)
(union_pattern (dotted_name) @form.dotted)
(dict_pattern (dotted_name) @form.dotted)
(class_pattern (dotted_name) @object (case_pattern (keyword_pattern . (identifier) @name) @keyword))

; Types

(type (_) @value) @same @in.type
(union_type (_) @value) @same
; A type variable on `self` is the older spelling of `Self`.
(function_definition
  parameters: (parameters . (typed_parameter . (identifier) @_self type: (type (identifier) @self.type)))
  (#eq? @_self "self") (#match? @self.type "^_?([A-Z]|\\w*[a-z_]T|T[A-Z_]\\w*)$"))
(function_definition parameters: (parameters . (typed_parameter . (identifier) @_self type: (type (identifier) @_own)))
  return_type: (type (identifier) @self.type)
  (#eq? @_self "self") (#eq? @_own @self.type) (#match? @_own "^_?([A-Z]|\\w*[a-z_]T|T[A-Z_]\\w*)$"))
(generic_type (identifier) @object (type_parameter (_) @argument)) @generic
(generic_type (identifier) @object (type_parameter (_) @argument) (#any-of? @object "tuple" "Tuple")) @form.tuple_type
(member_type (_) @object (identifier) @name) @member
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)]) right: (_) @type)
  @definition.type
(module (expression_statement (assignment left: (identifier) @name right: (subscript value: (_) @_generic) @type
  (#match? @_generic "^(\\w+\\.)?(Union|Optional|Annotated|Callable|[dD]ict|[lL]ist|[sS]et|[tT]uple|Mapping|Sequence)$"))
  @definition.type))

; Strings that hold names

(typed_parameter type: (type (string) @quoted))
(typed_default_parameter type: (type (string) @quoted))
(function_definition return_type: (type (string) @quoted))
(assignment type: (type (string) @quoted))
(assignment type: (_) @_alias right: (string) @quoted @in.type (#match? @_alias "TypeAlias$"))
(type_alias_statement right: (type (string) @quoted))
(type [(list (string) @quoted) (binary_operator (string) @quoted)])
(generic_type (identifier) @_generic (type_parameter (type (string) @quoted))
  (#not-match? @_generic "^(Literal|Annotated)$"))
(generic_type (identifier) @_generic (type_parameter . (type (string) @quoted)) (#eq? @_generic "Annotated"))
(subscript value: (_) @_generic subscript: [(string) @quoted @in.type (list (string) @quoted @in.type)]
  (#match? @_generic "^(\\w+\\.)*((?!Literal|Annotated)[A-Z]\\w*[a-z]\\w*|list|dict|set|frozenset|tuple|type)$"))
(call function: (_) @_cast arguments: (argument_list . (string) @quoted @in.type) (#match? @_cast "^(\\w+\\.)?cast$"))
(keyword_argument name: (_) @_bound value: (string) @quoted @in.type (#eq? @_bound "bound"))
(module (expression_statement (_ left: (identifier) @_all right: (_ (string) @quoted @in.import)))
  (#eq? @_all "__all__"))
