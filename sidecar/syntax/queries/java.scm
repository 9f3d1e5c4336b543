[(identifier) (type_identifier)] @use
(labeled_statement (identifier) @ignore)
(break_statement (identifier) @ignore)
(continue_statement (identifier) @ignore)

; Packages

(package_declaration [(identifier) (scoped_identifier)] @package @rule.ignore)
(import_declaration (scoped_identifier)) @rule.import
(import_declaration (identifier) (asterisk)) @rule.import

; Locals

[(block) (switch_block) (switch_rule) (for_statement) (enhanced_for_statement) (catch_clause)
  (try_with_resources_statement)] @scope
(lambda_expression) @scope.function
(type_parameters) @rule.type_parameters
(formal_parameter type: (_) @type name: (identifier) @local !dimensions)
(formal_parameter name: (identifier) @local dimensions: (_))
(spread_parameter (_unannotated_type) @argument (variable_declarator name: (_) @local) @type @generic)
(catch_formal_parameter (catch_type) @type name: (_) @local)
(local_variable_declaration type: (_) @type declarator: (_ name: (_) @local !dimensions) (#not-eq? @type "var"))
(local_variable_declaration type: (type_identifier) @ignore declarator: (_ name: (_) @local value: (_) @value)
  (#eq? @ignore "var"))
(local_variable_declaration declarator: (_ name: (_) @local dimensions: (_)))
(resource type: (_) @type name: (_) @local (#not-eq? @type "var"))
(resource name: (_) @local value: (_) @value)
(enhanced_for_statement type: (_) @type name: (_) @local (#not-eq? @type "var"))
(enhanced_for_statement name: (_) @local value: (_) @argument ")" @value @form.item)
(instanceof_expression right: (_) @type name: (_) @local)
(type_pattern (_) @type . (identifier) @local .)
(record_pattern_component (_) @type . (identifier) @local .)
(lambda_expression parameters: (identifier) @local)
(inferred_parameters (identifier) @local)
(method_invocation object: (_) name: (_) @argument
  arguments: (_ . (lambda_expression parameters: (identifier) @local "->" @value @form.handed)))

; Types and members

(class_declaration name: (_) @name) @definition.class
(class_declaration name: (_) @name superclass: (_ (_unannotated_type) @base @scope.outer)) @definition.class
(class_declaration name: (_) @name interfaces: (_ (_ (_) @base) @scope.outer)) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(interface_declaration name: (_) @name (extends_interfaces (_ (_) @base) @scope.outer)) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(enum_declaration name: (_) @name interfaces: (_ (_ (_) @base) @scope.outer)) @definition.enum
(record_declaration name: (_) @name) @definition.record
(record_declaration name: (_) @name interfaces: (_ (_ (_) @base) @scope.outer)) @definition.record
(record_declaration parameters: (_ (formal_parameter type: (_) @type name: (_) @name) @definition.property))
(annotation_type_declaration name: (_) @name) @definition.annotation
(object_creation_expression type: (_) @base @rule.constructed (class_body "{" @name) @definition.class.anonymous)
(enum_constant name: (_) @name @type @self.type) @definition.constant
(enum_constant name: (_) @rule.constant)
(enum_constant name: (_) @base body: (_ "{" @name) @definition.class.anonymous)
(field_declaration type: (_) @type declarator: (_ name: (_) @name !dimensions)) @definition.field
(field_declaration declarator: (_ name: (_) @name dimensions: (_))) @definition.field
(field_declaration (modifiers "static" "final") declarator: (_ name: (_) @name)) @definition.constant
(constant_declaration type: (_) @type declarator: (_ name: (_) @name)) @definition.constant
(method_declaration type: (_) @type name: (_) @name parameters: (_) @parameters) @definition.method
(annotation_type_element_declaration type: (_) @type name: (_) @name) @definition.method
(constructor_declaration name: (_) @name) @definition.constructor
(compact_constructor_declaration name: (_) @name) @definition.constructor
(explicit_constructor_invocation constructor: (_) @rule.constructor)

; Expressions

[(string_literal) (class_literal)] @literal
(null_literal) @nothing
(this) @self
(super) @super
(field_access object: (_) @object field: (identifier) @name) @member
(field_access object: (_) @type field: (this)) @cast
(method_invocation object: (_) @object name: (_) @name @member)
(method_invocation name: (_) @callee arguments: (_) @arguments) @call @form.call
(method_reference . (_) @object "::" (identifier) @name @only.function) @member
(method_reference . (_) @callee "new") @new
(object_creation_expression type: (_) @callee) @new
(array_creation_expression type: (_) @argument dimensions: (_) @type @generic) @cast
(array_access array: (_) @argument) @form.indexed
(cast_expression "(" . type: (_) @type) @cast
(parenthesized_expression (_) @value) @same
(assignment_expression left: (_) @value) @same
(ternary_expression consequence: (_) @value alternative: (_) @value) @same
(scoped_identifier scope: (_) @object name: (_) @name) @member
(annotation name: (_) @object arguments: (_ (element_value_pair key: (_) @name @member @only.function)))
(switch_expression) @rule.switch

; Written types

(type_identifier) @in.type
[(integral_type) (floating_point_type) (boolean_type) (void_type)] @literal
(scoped_type_identifier . (_) @object (type_identifier) @name .) @member
(generic_type . (_) @object (type_arguments (_) @argument)) @generic
(generic_type . (_) @value (type_arguments . "<" . ">")) @same
(array_type element: (_) @argument) @generic
(annotated_type (_) @value .) @same
(wildcard "extends" (_) @value) @same
(catch_type (_) @value) @same
