; Nearly all is a call to the grammar. A bare name is a variable, so `elixir.py` makes the uses from the `@named` roles.

(comment) @comment
(call target: (identifier) @_name (#any-of? @_name "defmodule" "defprotocol" "defimpl")) @_module
(call target: (identifier) @_name (#match? @_name "^def(p|macrop?|guardp?|delegate|np?)?$")) @_function
(call target: (identifier) @_name (arguments) @_fields (#any-of? @_name "defstruct" "defexception"))
(call target: (identifier) @_name (arguments . (string) @name) (do_block) @body
  (#any-of? @_name "test" "describe" "property")) @definition.test
(unary_operator operator: "@" operand: (call target: (identifier) (arguments))) @_attribute

(call target: (identifier) @_name (arguments . (_) @value) (#any-of? @_name "alias" "require")) @found.alias @in.import
(call target: (identifier) @_name (arguments . (_) @value) (#eq? @_name "import")) @found.import @in.import
(call target: (identifier) @_name (arguments . (_) @value) (#eq? @_name "use")) @found.use @in.import
(call target: (identifier) @_name (#eq? @_name "quote")) @found.quote @scope

(alias) @named.module
(call target: [(identifier) (dot)]) @named.call
(binary_operator operator: "|>" right: (_) @named.piped)
(unary_operator operator: "&" operand: (binary_operator left: (_) @named.captured operator: "/" right: (integer) @value))
(unary_operator operator: "@" operand: [(identifier) @name (call target: (identifier) @name)]) @named.attribute
(dot left: (_) @object right: (tuple (alias) @named.inner))
(dot left: (_) @object right: (alias) @named.inner)
(map (struct)? @object (map_content [(keywords) @named.keys (binary_operator operator: "|" right: (keywords) @named.keys)]))
(atom) @named.atom
(do_block (call target: (identifier) (arguments . (atom) @named.first)))
(call target: (_) @_name (arguments (atom) @named.unplaced) (#match? @_name "apply|_exported"))
(ERROR (identifier) @named.atom @named.unplaced)
(pair key: (keyword) @named.atom value: (integer))
(sigil (sigil_name) @_name (quoted_content) @named.template (#eq? @_name "H"))
(pair key: (keyword) @_name value: (list (keywords (pair key: (keyword) @named.unplaced value: (integer))))
  (#match? @_name "^(only|except):"))
(unary_operator operator: "@" operand: (call target: (identifier) @_name (arguments (_ (quoted_content) @named.doctest)))
  (#any-of? @_name "doc" "moduledoc"))
