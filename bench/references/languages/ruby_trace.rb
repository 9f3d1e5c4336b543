# Loaded before a test suite. When that ends, writes to $TRACE_OUT what each executed call reached, and what each constant
# in the loaded files means. Each row is [group, name, defining path, defining line, using path, using line].
require "json"
require "set"

root = "#{Dir.pwd}/"
rows = Set.new
first_lines = {}
callers = TracePoint.new(:call) do |call|
  place = caller_locations(2, 1)&.first
  next unless place&.absolute_path&.start_with?(root)

  defined = File.expand_path(call.path)
  # A class's own method and its instances' of the same name are one symbol.
  holder = Module.instance_method(:to_s).bind_call(call.defined_class).sub(/\A#<Class:(.*)>\z/, '\1')
  line = first_lines[[defined, holder, call.method_id]] ||= call.lineno
  rows << ["methods", call.callee_id.to_s, defined, line, place.absolute_path, place.lineno]
end

# Returns the class or module that the node names, if it does.
constant = lambda do |node, nesting, path|
  name = node.children.last
  holder = case node.type
           when :CONST, :COLON3
             lexical = node.type == :CONST ? nesting : []
             around = [*lexical, *lexical.first&.ancestors, *Object.ancestors]
             around.find { |each| each.const_defined?(name, false) }
           when :COLON2
             scope = node.children.first ? constant.(node.children.first, nesting, path) : nesting.first || Object
             scope&.ancestors&.find { |each| each.const_defined?(name, false) }
           end
  next unless holder

  value = holder.const_get(name, false)
  defined, line = holder.const_source_location(name, false)
  rows << ["top-level names", name.to_s, File.expand_path(defined), line, path, node.last_lineno] if defined
  value if value.is_a?(Module)
rescue NameError, LoadError
  nil
end

walk = lambda do |node, nesting, path|
  next unless node.is_a?(RubyVM::AbstractSyntaxTree::Node)

  if %i[CLASS MODULE].include?(node.type)
    name, *superclass, body = node.children
    before = rows.dup
    opened = constant.(name, nesting, path)
    (rows - before).each { |row| rows.delete(row) if row[1] == name.children.last.to_s }
    superclass.each { |each| walk.(each, nesting, path) }
    walk.(body, [opened, *nesting], path) if opened
  else
    constant.(node, nesting, path) if %i[CONST COLON2 COLON3].include?(node.type)
    node.children.each { |each| walk.(each, nesting, path) }
  end
end

main = Process.pid
at_exit do
  callers.disable
  next unless Process.pid == main

  calls = rows
  found = $LOADED_FEATURES.select { |path| path.start_with?(root) }.flat_map do |path|
    rows = Set.new
    walk.(RubyVM::AbstractSyntaxTree.parse_file(path), [], path)
    rows.to_a
  end
  File.write(ENV.fetch("TRACE_OUT"), JSON.generate(calls.to_a + found))
end
callers.enable
