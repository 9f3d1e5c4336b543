; Follows typescript.scm in files without JSX, where `<Type>value` is a cast.

(type_assertion (type_arguments (_) @type)) @cast
