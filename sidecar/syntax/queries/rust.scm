; The roles @binds, @callback, @imported, @keyed and @path are read by `rust/bindings.py`, and @tokens by `rust/tokens.py`.

(identifier) @use
(type_identifier) @use @in.type
(lifetime (identifier) @ignore)
(label (identifier) @ignore)
(type_binding name: (_) @ignore)

[(block) (match_arm) (closure_expression) (let_chain)] @scope
[(use_declaration) (extern_crate_declaration)] @imported
[(function_item) (function_signature_item) (closure_expression) (let_declaration) (for_expression) (match_expression)
 (impl_item) (trait_item) (struct_item) (enum_item) (union_item) (type_item) (associated_type)] @binds
(if_expression condition: [(let_condition) (let_chain)]) @binds
(while_expression condition: [(let_condition) (let_chain)]) @binds
(call_expression function: (field_expression value: (_) @object field: (_) @name)
  arguments: (arguments (closure_expression) @callback))
[(macro_rule) (attribute)] @tokens
(macro_invocation) @tokens @form.macro

; Definitions. A value is left unbound, since `#[cfg]` may define it twice and that is no assignment.

(function_item name: (_) @name return_type: (_)? @type) @definition.function
(function_signature_item name: (_) @name return_type: (_)? @type) @definition.function
(struct_item name: (_) @name) @definition.struct
(enum_variant name: (_) @name) @definition.struct
(union_item name: (_) @name) @definition.union
(enum_item name: (_) @name) @definition.enum
(field_declaration name: (_) @name type: (_) @type) @definition.field.unbound
(trait_item name: (_) @name) @definition.trait
(trait_item name: (_) @name bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @base))
  @definition.trait
(impl_item trait: (_)? @base type: (_) @name) @definition.extension
(type_item name: (_) @name type: (_) @type) @definition.type
(associated_type name: (_) @name bounds: (_)? @type) @definition.type
(const_item name: (_) @name type: (_) @type (#not-eq? @name "_")) @definition.constant.unbound
(static_item name: (_) @name type: (_) @type) @definition.variable.unbound
(mod_item name: (_) @name) @definition.namespace
(macro_definition name: (_) @name ["{" "(" "["] @body) @definition.macro

; Paths and expressions

[(scoped_identifier name: (_) @name) (scoped_type_identifier name: (_) @name)] @member @path
(field_expression) @form.field
(call_expression function: (_) @callee) @call @form.call
(generic_function function: (_) @value) @same
(struct_expression name: (_) @type) @cast @keyed
(type_cast_expression type: (_) @type) @cast
(reference_expression value: (_) @value) @same
(await_expression (_) @value) @same
(parenthesized_expression (_) @value) @same
[(self) (unary_expression) (try_expression) (index_expression) (tuple_expression) (array_expression)
 (block) (unsafe_block) (if_expression) (match_expression) (string_literal)] @form.value

; Types

(generic_type type: (_) @object) @generic
(generic_type type: (_) @object type_arguments: (type_arguments (_) @argument) (#not-match? @argument "^'")) @generic
(generic_type_with_turbofish type: (_) @object) @generic
(type_binding type: (_) @value) @same
(reference_type type: (_) @value) @same
(pointer_type type: (_) @value) @same
[(primitive_type) (array_type) (tuple_type) (abstract_type) (dynamic_type) (bounded_type) (trait_bounds)
 (function_type) (bracketed_type) (ordered_field_declaration_list)] @form.type
