[(comment) (block_comment)] @comment

; Packages. One without a body holds to the file's end, and so nests in those before it.

(package_clause name: (_) @package @rule.ignore body: (_) @body)
(compilation_unit (package_clause name: (_) @package @rule.ignore !body)) @body
(package_object name: (_) @package @ignore body: (_) @body)
[(import_declaration) (export_declaration)] @in.import @rule.import

; Locals

[(block) (indented_block) (case_clause) (for_expression) (extension_definition)] @scope
[(lambda_expression) (colon_argument)] @scope.function
(type_parameters) @rule.type_parameters
(parameter name: (_) @local type: (_) @type)
(class_parameter name: (_) @local type: (_) @type)
(binding name: (_) @local type: (_)? @type)
(lambda_expression parameters: (identifier) @local)
(colon_argument lambda_start: (identifier) @local)
(self_type . (identifier) @local) @value @self
(case_clause pattern: (_) @_pattern)
(enumerator) @_enumerator
(call_expression function: (field_expression) @argument
  arguments: (_ . (lambda_expression . parameters: (identifier) @local . "=>" @value @form.handed)))

; Types and members. A class and its companion are one symbol.

(class_definition name: (_) @name) @definition.class
(trait_definition name: (_) @name) @definition.trait
(object_definition name: (_) @name) @definition.object
(enum_definition name: (_) @name) @definition.enum
(full_enum_case name: (_) @name) @definition.class
(simple_enum_case name: (_) @name @type @self.type) @definition.constant
(extends_clause) @_bases
(instance_expression . (_) @base (template_body . ["{" ":"] @name) @definition.class.anonymous)
(given_definition name: (_) @name return_type: (_) @type) @definition.property
(given_definition name: (_) @name return_type: (_) @base body: (with_template_body)) @definition.object
(given_definition !name return_type: (_) @base "with" @name body: (with_template_body)) @definition.object.anonymous
(type_definition name: (_) @name type: (_)? @type) @definition.type
[(function_definition) (function_declaration)] @_function
[(val_definition) (var_definition) (val_declaration) (var_declaration)] @_value
(class_parameter ["val" "var"] name: (_) @name) @definition.property
(class_definition "case" class_parameters: (_ (class_parameter name: (_) @name) @definition.property))
(full_enum_case class_parameters: (_ (class_parameter name: (_) @name) @definition.property))
(call_expression function: (call_expression function: (identifier) @_test arguments: (_ . (string) @name))
  arguments: (_) @body (#match? @_test "^(it|property|[sS]cenario|describe|test[A-Z]?[a-zA-Z]*|[a-z]+Test)$"))
  @definition.test.unbound
(infix_expression left: [(string) @name (infix_expression right: (string) @name)] operator: (_) @_test
  right: (block) @body (#any-of? @_test "in" "should" "must" "when" "can" "-" ">>")) @definition.test.unbound

; The facts need nothing below this line.

[(identifier) (type_identifier)] @use
(access_qualifier (identifier) @ignore)

; Expressions

[(string) (integer_literal) (floating_point_literal) (boolean_literal)] @literal
[(null_literal) (throw_expression)] @nothing
((identifier) @ignore @self (#eq? @ignore "this"))
((identifier) @ignore @super (#eq? @ignore "super"))
(field_expression value: (_) @object field: (identifier) @name) @member
(field_expression value: (_) @type field: (identifier) @_this (#eq? @_this "this")) @cast
(stable_identifier . (_) @object (identifier) @name .) @member
(postfix_expression . (_) @object (identifier) @name .) @member
(infix_expression left: (_) @object operator: (identifier) @name @member @callee) @call @form.call
(call_expression function: (_) @callee) @call @form.call
(call_expression function: (call_expression) @argument) @form.applied
(generic_function function: (_) @value) @same
(generic_function function: (field_expression field: (_) @_cast) type_arguments: (_ (_) @type)
  (#eq? @_cast "asInstanceOf")) @cast
(instance_expression . (_) @callee) @new
(instance_expression (template_body) @type @self.type) @cast
(arguments (assignment_expression left: (identifier) @rule.keyword))
(case_class_pattern type: (_) @only.function)
(ascription_expression type: (_) @type) @cast
(parenthesized_expression (_) @value) @same
(block (_) @value .) @same
(indented_block (_) @value .) @same
(if_expression consequence: (_) @value alternative: (_) @value) @same

; Written types

(type_identifier) @_type
(stable_type_identifier . (_) @object (type_identifier) @name .) @member
(projected_type type: (_) @object selector: (_) @name) @member
(generic_type type: (_) @object type_arguments: (_ (_) @argument)) @generic
(repeated_parameter_type type: (_) @argument) @generic
[(lazy_parameter_type type: (_) @value) (annotated_type . (_) @value) (compound_type (_) @value)] @same
