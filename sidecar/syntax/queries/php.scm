; `php/symbols.py` expands each `@form.name` by the namespace and the `use` lines before it.

(name) @form.name
(variable_name (name) @ignore) @form.variable
[(namespace_name (name) @ignore) (argument name: (_) @ignore) (goto_statement (name) @ignore)
 (named_label_statement (name) @ignore)]
[(qualified_name (name) @value) (relative_name (name) @value)] @same @qualified
(namespace_definition) @namespace
(namespace_definition name: (_) @package body: (_)? @body)
(namespace_use_declaration) @namespace @in.import

; Definitions

(function_definition name: (_) @name return_type: (_)? @type) @definition.function
(method_declaration name: (_) @name return_type: (_)? @type) @definition.function
(method_declaration name: (_) @name (#eq? @name "__construct")) @definition.constructor
(return_statement (_) @value) @return
[(class_declaration) (interface_declaration) (trait_declaration) (enum_declaration) (anonymous_class)] @_container
(const_declaration (const_element . (name) @name)) @definition.constant
(enum_case name: (_) @name) @definition.constant
(property_declaration type: (_)? @type (property_element name: (variable_name (name) @name))) @definition.field
(property_promotion_parameter) @_promoted
(function_call_expression function: (name) @_define arguments: (arguments . (argument (_ . (string_content) @name .)))
  (#eq? @_define "define")) @definition.constant
(assignment_expression left: (member_access_expression object: (variable_name) @object name: (name) @name)
  right: (_) @value) @_assigned
(assignment_expression left: [(member_access_expression name: (name) @assign.member)
  (scoped_property_access_expression name: (variable_name (name) @assign.member))] right: (_) @value)

; Locals

[(anonymous_function) (arrow_function)] @scope.function
(simple_parameter type: (_)? @type name: (_) @local)
(variadic_parameter name: (_) @local)
(assignment_expression left: (variable_name) @local right: (_) @value)
(augmented_assignment_expression left: (variable_name) @local right: (_) @value)
[(reference_assignment_expression left: (variable_name) @local) (list_literal (variable_name) @local)
 (static_variable_declaration name: (_) @local)
 (by_ref (variable_name) @local) (foreach_statement "as" . (variable_name) @local) (pair (variable_name) @local)]
[(global_declaration (variable_name) @passed_on) (anonymous_function_use_clause (by_ref (variable_name) @passed_on))]
(catch_clause type: (_) @type name: (_) @local)

; Expressions

[(string) (encapsed_string) (integer) (float) (boolean) (array_creation_expression)] @literal
(null) @nothing
((primitive_type) @nothing (#match? @nothing "^(null|false|true|void|string|int|float|bool|array)$"))
((primitive_type) @self.type (#eq? @self.type "static"))
(relative_scope) @form.scope
[(member_access_expression object: (_) @object name: (name) @name)
 (nullsafe_member_access_expression object: (_) @object name: (name) @name)
 (scoped_property_access_expression scope: (_) @object name: (variable_name (name) @name))
 (class_constant_access_expression . (_) @object (name) @name .)] @member
[(member_call_expression object: (_) @object name: (name) @name @member @callee arguments: (_) @arguments)
 (nullsafe_member_call_expression object: (_) @object name: (name) @name @member @callee arguments: (_) @arguments)
 (scoped_call_expression scope: (_) @object name: (name) @name @member @callee arguments: (_) @arguments)] @call
(array_creation_expression . (array_element_initializer . (_) @object .)
  . (array_element_initializer . (_ . (string_content) @name .) .) .) @_callable
(use_as_clause . (name) @form.own)
(use_list (_ (class_constant_access_expression (name) @only.function .)))
(function_call_expression function: (_) @callee) @call
(object_creation_expression . (_) @callee) @new
(attribute . (_) @callee) @new
(parenthesized_expression (_) @value) @same
(clone_expression (_) @value) @same
(assignment_expression right: (_) @value) @same
(binary_expression left: (_) @value operator: "??" right: (_) @value) @same
(conditional_expression body: (_) @value alternative: (_) @value) @same
(conditional_expression condition: (_) @value !body alternative: (_) @value) @same
(binary_expression operator: "instanceof" right: (_) @in.type)

; Types

(named_type (_) @value) @same @in.type
[(optional_type (_) @value) (union_type (_) @value) (intersection_type (_) @value) (type_list (_) @value)] @same
