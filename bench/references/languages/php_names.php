<?php
// Prints, for the files given, where each class, function and constant is defined and where its name is used, as
// PHP-Parser resolves names. Each row is [is a definition, full name, path, line].
require $argv[1] . '/autoload.php';

use PhpParser\{Node, NodeFinder, NodeTraverser, ParserFactory};
use PhpParser\NodeVisitor\{NameResolver, ParentConnectingVisitor};

$parser = (new ParserFactory())->create(ParserFactory::PREFER_PHP7);
$rows = [];
foreach (array_slice($argv, 2) as $path) {
    $traverser = new NodeTraverser();
    $traverser->addVisitor(new NameResolver());
    $traverser->addVisitor(new ParentConnectingVisitor());
    try {
        $tree = $traverser->traverse($parser->parse(file_get_contents($path)));
    } catch (PhpParser\Error) {
        continue;
    }
    foreach ((new NodeFinder())->findInstanceOf($tree, Node::class) as $node) {
        $parent = $node->getAttribute('parent');
        if (isset($node->namespacedName)) {
            $rows[] = [true, (string) $node->namespacedName, $path, $node->name->getLine()];
        } elseif ($node instanceof Node\Name && !$parent instanceof Node\Stmt\Namespace_) {
            $group = $parent->getAttribute('parent');
            $prefix = $group instanceof Node\Stmt\GroupUse ? "$group->prefix\\" : '';
            $rows[] = [false, $prefix . $node, $path, $node->getLine()];
            if ($own = $node->getAttribute('namespacedName')) {
                $rows[] = [false, (string) $own, $path, $node->getLine()];
            }
        }
    }
}
echo json_encode($rows);
