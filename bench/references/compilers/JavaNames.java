import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import javax.lang.model.element.*;
import javax.lang.model.type.*;
import javax.tools.*;

/** Prints what javac makes of each name in the files on standard input. `compiled.py` describes the rows. */
public class JavaNames extends TreePathScanner<Void, Void> {
    private static JavacTask task;
    private static Trees trees;
    private final CompilationUnitTree unit;
    private final String path;
    private final String text;

    JavaNames(CompilationUnitTree unit) throws Exception {
        this.unit = unit;
        path = Path.of("").toAbsolutePath().relativize(Path.of(unit.getSourceFile().toUri())).toString();
        text = unit.getSourceFile().getCharContent(true).toString();
    }

    public static void main(String[] arguments) throws Exception {
        var compiler = ToolProvider.getSystemJavaCompiler();
        var files = compiler.getStandardFileManager(null, null, StandardCharsets.ISO_8859_1);
        var paths = new String(System.in.readAllBytes()).lines().toList();
        var options = List.of("-proc:none", "-XDshould-stop.ifError=FLOW", "-Xmaxerrs", "1000000");
        task = (JavacTask) compiler.getTask(null, files, any -> {}, options, null, files.getJavaFileObjectsFromStrings(paths));
        trees = Trees.instance(task);
        var units = task.parse();
        task.analyze();
        for (var unit : units) new JavaNames(unit).scan(unit, null);
    }

    private static String key(Element element) {
        if (element instanceof TypeElement type) return task.getElements().getBinaryName(type).toString();
        if (!(element.getEnclosingElement() instanceof TypeElement owner)) return "";
        return key(owner) + "#" + element.getSimpleName() + (element instanceof ExecutableElement ? "()" : "");
    }

    private long start(Tree tree) {
        return trees.getSourcePositions().getStartPosition(unit, tree);
    }

    private long end(Tree tree) {
        return trees.getSourcePositions().getEndPosition(unit, tree);
    }

    private void print(String row, Object subject, long position, String... more) {
        var line = unit.getLineMap().getLineNumber(position);
        System.out.println(row + "\t" + subject + "\t" + path + "\t" + line + "\t" + String.join("\t", more));
    }

    private void define(String group, Tree tree, Tree before) {
        var element = trees.getElement(getCurrentPath());
        if (element == null || end(tree) < 0 || element.getSimpleName().isEmpty()) return;
        var name = element.getSimpleName().toString();
        print("defined", key(element), text.indexOf(name, (int) Math.max(start(tree), end(before))), group, name);
    }

    private void use(Tree tree, Name name) {
        if (end(tree) < 0 || !text.startsWith(name.toString(), (int) end(tree) - name.length())) return;
        var element = trees.getElement(getCurrentPath());
        var parent = getCurrentPath().getParentPath().getLeaf();
        var isAnonymous = element instanceof TypeElement type && type.getNestingKind() == NestingKind.ANONYMOUS;
        if (element == null || isAnonymous || element.asType().getKind() == TypeKind.ERROR) {
            print("unresolved", name, end(tree) - 1);
        } else if (element.getKind() == ElementKind.CONSTRUCTOR) {
            print("unresolved", element.getEnclosingElement().getSimpleName(), end(tree) - 1);
        } else if (!(element instanceof PackageElement) && !(parent instanceof PackageTree)) {
            print("used", key(element), end(tree) - 1);
        }
    }

    @Override
    public Void visitClass(ClassTree tree, Void none) {
        var isTop = getCurrentPath().getParentPath().getLeaf() == unit;
        define(isTop ? "top" : "other", tree, tree.getModifiers());
        return super.visitClass(tree, none);
    }

    @Override
    public Void visitVariable(VariableTree tree, Void none) {
        if (getCurrentPath().getParentPath().getLeaf() instanceof ClassTree) define("other", tree, tree.getType());
        return super.visitVariable(tree, none);
    }

    @Override
    public Void visitMethod(MethodTree tree, Void none) {
        if (tree.getReturnType() != null && trees.getElement(getCurrentPath()) instanceof ExecutableElement method) {
            define("method", tree, tree.getReturnType());
            printOverridden(method, method.getEnclosingElement().asType());
        }
        return super.visitMethod(tree, none);
    }

    private void printOverridden(ExecutableElement method, TypeMirror type) {
        if (type.getKind() != TypeKind.DECLARED) return;
        for (var base : task.getTypes().directSupertypes(type)) {
            for (var member : task.getTypes().asElement(base).getEnclosedElements()) {
                var owner = (TypeElement) method.getEnclosingElement();
                if (member instanceof ExecutableElement other && task.getElements().overrides(method, other, owner)) {
                    System.out.println("overrides\t" + key(method) + "\t" + key(other));
                }
            }
            printOverridden(method, base);
        }
    }

    @Override
    public Void visitIdentifier(IdentifierTree tree, Void none) {
        use(tree, tree.getName());
        return null;
    }

    @Override
    public Void visitMemberSelect(MemberSelectTree tree, Void none) {
        use(tree, tree.getIdentifier());
        return super.visitMemberSelect(tree, none);
    }

    @Override
    public Void visitMemberReference(MemberReferenceTree tree, Void none) {
        use(tree, tree.getName());
        return super.visitMemberReference(tree, none);
    }
}
