[(identifier) (implicit_parameter)] @use
(labeled_statement . (identifier) @ignore)
(argument name: (_) @ignore)
(tuple_element name: (_) @ignore)
(anonymous_object_creation_expression (identifier) @ignore . "=")
(preproc_if condition: (_) @rule.ignore)
(preproc_elif condition: (_) @rule.ignore)
(preproc_pragma) @rule.ignore

; Namespaces

(namespace_declaration name: (_) @package @rule.ignore body: (_) @body)
(file_scoped_namespace_declaration name: (_) @package @rule.ignore)
(using_directive) @rule.using @in.import

; Locals

[(block) (switch_body) (switch_expression_arm) (for_statement) (foreach_statement) (catch_clause) (using_statement)
  (fixed_statement) (query_expression) (global_statement (local_function_statement))] @scope
[(lambda_expression) (anonymous_method_expression) (accessor_declaration)] @scope.function
(type_parameter_list) @rule.type_parameters
(type_parameter_constraints_clause) @rule.constraints
(accessor_declaration name: ["set" "init" "add" "remove"]) @rule.setter
(parameter type: (_)? @type name: (_) @local)
(parameter_list type: (_) @type . name: (_) @local)
(bracketed_parameter_list type: (_) @type . name: (_) @local)
(implicit_parameter) @local
(variable_declaration type: (_) @type (variable_declarator name: (_) @local))
(variable_declarator name: (_) @local "=" (_) @value)
(tuple_pattern name: (_) @local)
(parenthesized_variable_designation (identifier) @local)
(declaration_expression type: (_) @type name: (_) @local)
(declaration_pattern type: (_) @type name: (_) @local)
(recursive_pattern type: (_)? @type name: (_) @local)
(catch_declaration type: (_) @type name: (_) @local)
(foreach_statement type: (_) @type left: (identifier) @local right: (_) @argument ")" @value @form.item)
(from_clause name: (_) @local "in" @value @form.item (_) @argument)
(let_clause . (identifier) @local (_) @value)
(join_clause (identifier) @local . "in")
(join_into_clause (identifier) @local)
(query_expression "into" . (identifier) @local)
(invocation_expression function: (member_access_expression) @argument
  arguments: (_ . (argument (lambda_expression parameters: (implicit_parameter) @local "=>" @value @form.handed))))

; Types and members

(class_declaration name: (_) @name) @definition.class
(struct_declaration name: (_) @name) @definition.struct
(interface_declaration name: (_) @name) @definition.interface
(record_declaration name: (_) @name) @definition.record
(enum_declaration name: (_) @name) @definition.enum
(delegate_declaration name: (_) @name) @definition.delegate
(record_declaration (parameter_list (parameter name: (_) @name) @definition.property))
(enum_member_declaration name: (_) @name @type @self.type) @definition.constant
(field_declaration (variable_declaration (variable_declarator name: (_) @name))) @definition.field
(field_declaration (modifier "const") (variable_declaration (variable_declarator name: (_) @name))) @definition.constant
(event_field_declaration (variable_declaration (variable_declarator name: (_) @name))) @definition.field
(event_declaration type: (_) @type name: (_) @name accessors: (_) @body) @definition.property
(property_declaration type: (_) @type name: (_) @name . (_) @body) @definition.property
(indexer_declaration type: (_) @type "this" @name parameters: (_) . (_) @body) @definition.property.unbound
(method_declaration returns: (_) @type name: (_) @name parameters: (_) @parameters @inputs @form.inputs)
  @definition.method
(local_function_statement type: (_) @type name: (_) @name) @definition.function
(constructor_declaration name: (_) @name) @definition.constructor
(constructor_declaration name: (_) @name (constructor_initializer) @body @rule.constructor) @definition.constructor
(destructor_declaration "~" @name name: (_) @ignore) @definition.destructor.unbound
(operator_declaration "operator" @name) @definition.method.unbound
(conversion_operator_declaration "operator" @name) @definition.method.unbound
(base_list) @rule.bases
(base_list (_) @constructs . (argument_list))
(primary_constructor_base_type type: (_) @constructs)
(attribute) @rule.attribute

; Expressions

[(string_literal) (verbatim_string_literal) (interpolated_string_expression) (typeof_expression) (predefined_type)]
  @literal
((predefined_type) @unknown (#eq? @unknown "object"))
(null_literal) @nothing
"this" @self
"base" @super
(member_access_expression expression: _ @object name: (identifier) @name) @member
(member_access_expression expression: _ @object name: (generic_name (identifier) @name @member) @value) @same
(conditional_access_expression condition: _ @object (member_binding_expression name: (identifier) @name)) @member
(conditional_access_expression condition: _ @object
  (member_binding_expression name: (generic_name (identifier) @name @member) @value)) @same
(invocation_expression function: (_) @callee arguments: (_) @arguments) @call @form.call
(object_creation_expression type: (_) @callee) @new
(implicit_object_creation_expression) @form.target @rule.new
(initializer_expression (assignment_expression left: (identifier) @name @member "=" @object @form.initialized))
(with_initializer . (identifier) @name @member "=" @object @form.initialized)
(subpattern . (identifier) @name @member ":" @object @form.initialized)
(subpattern . (member_access_expression expression: (identifier) @name @member))
(array_creation_expression type: (_) @type) @cast
(cast_expression type: (_) @type) @cast
(as_expression right: (_) @type) @cast
(element_access_expression expression: (_) @argument) @form.indexed
(await_expression (_) @argument) @form.item
(parenthesized_expression (_) @value) @same
(postfix_unary_expression (_) @value) @same
(with_expression . (_) @value) @same
(assignment_expression left: (_) @value) @same
(binary_expression left: (_) @value "??" right: (_) @value) @same
(conditional_expression consequence: (_) @value alternative: (_) @value) @same

; Written types

(qualified_name qualifier: (_) @object name: (identifier) @name) @member
(qualified_name qualifier: (_) @object name: (generic_name (identifier) @name @member) @value) @same
(qualified_name qualifier: (identifier) @only.type)
(alias_qualified_name alias: (_) @object @form.root name: (identifier) @name) @member
(alias_qualified_name alias: (_) @ignore)
(generic_name (identifier) @object (type_argument_list (_) @argument @only.type @in.type)) @generic
(generic_name (identifier) @value (type_argument_list . "<" . [">" ","])) @same
(array_type type: (_) @argument) @generic
(nullable_type type: (_) @value @only.type) @same
(ref_type type: (_) @value) @same
(typeof_expression type: (_) @only.type @in.type)
(array_type type: (_) @only.type @in.type)
(is_expression right: (_) @only.type @in.type)
(operator_declaration type: (_) @only.type @in.type)
(explicit_interface_specifier (_) @only.type @in.type)
