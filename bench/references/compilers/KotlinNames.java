import java.nio.file.Path;
import java.util.*;
import org.jetbrains.kotlin.cli.common.config.ContentRootsKt;
import org.jetbrains.kotlin.cli.common.messages.MessageCollector;
import org.jetbrains.kotlin.cli.jvm.compiler.*;
import org.jetbrains.kotlin.cli.jvm.config.JvmContentRootsKt;
import com.intellij.openapi.util.Disposer;
import com.intellij.psi.PsiElement;
import com.intellij.psi.util.PsiTreeUtil;
import org.jetbrains.kotlin.config.*;
import org.jetbrains.kotlin.descriptors.*;
import org.jetbrains.kotlin.psi.*;
import org.jetbrains.kotlin.resolve.*;
import org.jetbrains.kotlin.resolve.calls.util.FakeCallableDescriptorForObject;
import org.jetbrains.kotlin.types.error.ErrorUtils;

/** Prints what kotlinc makes of each name in the files on standard input. `compiled.py` describes the rows. */
public class KotlinNames {
    private static BindingContext bindings;
    private static String path;
    private static int[] lineEnds;

    /** The one argument is the standard library's jar. */
    public static void main(String[] arguments) throws Exception {
        var root = Path.of("").toAbsolutePath();
        var settings = new CompilerConfiguration();
        settings.put(CommonConfigurationKeys.MODULE_NAME, "subject");
        settings.put(CommonConfigurationKeys.MESSAGE_COLLECTOR_KEY, MessageCollector.Companion.getNONE());
        settings.put(JVMConfigurationKeys.JDK_HOME, new java.io.File(System.getProperty("java.home")));
        JvmContentRootsKt.addJvmClasspathRoot(settings, new java.io.File(arguments[0]));
        JvmContentRootsKt.addJavaSourceRoot(settings, root.toFile());
        new String(System.in.readAllBytes()).lines().forEach(each -> ContentRootsKt.addKotlinSourceRoot(settings, root.resolve(each).toString()));
        var compiler = KotlinCoreEnvironment.createForProduction(Disposer.newDisposable(), settings, EnvironmentConfigFiles.JVM_CONFIG_FILES);
        var files = compiler.getSourceFiles();
        var trace = new NoScopeRecordCliBindingTrace(compiler.getProject());
        bindings = TopDownAnalyzerFacadeForJVM.analyzeFilesWithJavaIntegration(compiler.getProject(), files, trace, settings, compiler::createPackagePartProvider).getBindingContext();
        for (var file : files) {
            var text = file.getText();
            path = root.relativize(Path.of(file.getVirtualFilePath())).toString();
            lineEnds = java.util.stream.IntStream.range(0, text.length()).filter(at -> text.charAt(at) == '\n').toArray();
            PsiTreeUtil.findChildrenOfType(file, KtNamedDeclaration.class).forEach(KotlinNames::define);
            PsiTreeUtil.findChildrenOfType(file, KtSimpleNameExpression.class).forEach(KotlinNames::use);
            for (var call : PsiTreeUtil.findChildrenOfType(file, KtConstructorDelegationReferenceExpression.class)) {
                var target = bindings.get(BindingContext.REFERENCE_TARGET, call);
                if (target != null) print("unresolved", target.getContainingDeclaration().getName(), call, "");
            }
        }
        System.exit(0);
    }

    /** Top-level overloads are one symbol only within a file. */
    private static String key(DeclarationDescriptor each) {
        if (each instanceof FakeCallableDescriptorForObject object) return key(object.getReferencedDescriptor());
        if (each instanceof ImportedFromObjectCallableDescriptor<?> imported) return key(imported.getCallableFromObject());
        if (each instanceof org.jetbrains.kotlin.descriptors.impl.TypeAliasConstructorDescriptor alias) return key(alias.getTypeAliasDescriptor());
        if (each instanceof ConstructorDescriptor) return key(each.getContainingDeclaration());
        if (each instanceof CallableMemberDescriptor member && !member.getKind().isReal()) return key(member.getOverriddenDescriptors().iterator().next());
        var source = DescriptorToSourceUtils.descriptorToDeclaration(each.getOriginal());
        var owner = each.getContainingDeclaration();
        if (source == null || owner == null) return "";
        var place = owner instanceof PackageFragmentDescriptor ? source.getContainingFile().getVirtualFile().getPath() : key(owner);
        var name = each.getName().isSpecial() ? "" + source.getTextOffset() : each.getName();
        return place + "." + name + (each instanceof FunctionDescriptor && owner instanceof ClassDescriptor ? "()" : "");
    }

    private static void print(String row, Object subject, PsiElement place, String more) {
        var found = Arrays.binarySearch(lineEnds, place.getTextOffset());
        System.out.println(row + "\t" + subject + "\t" + path + "\t" + (found < 0 ? -found : found + 1) + "\t" + more);
    }

    private static void define(KtNamedDeclaration declaration) {
        DeclarationDescriptor own = bindings.get(BindingContext.PRIMARY_CONSTRUCTOR_PARAMETER, declaration);
        if (own == null) own = bindings.get(BindingContext.DECLARATION_TO_DESCRIPTOR, declaration);
        if (!(own instanceof MemberDescriptor) || declaration.getNameIdentifier() == null) return;
        var owner = own.getContainingDeclaration();
        if (!(owner instanceof ClassOrPackageFragmentDescriptor) || DescriptorUtils.isCompanionObject(own)) return;
        var group = owner instanceof PackageFragmentDescriptor ? "top" : own instanceof FunctionDescriptor ? "method" : "other";
        print("defined", key(own), declaration.getNameIdentifier(), group + "\t" + own.getName());
        if (own instanceof CallableMemberDescriptor member) {
            for (var other : DescriptorUtils.getAllOverriddenDescriptors(member)) System.out.println("overrides\t" + key(own) + "\t" + key(other));
        }
    }

    private static void use(KtSimpleNameExpression name) {
        if (!name.getText().matches("[\\w`]+") || name.getParent() instanceof KtInstanceExpressionWithLabel) return;
        DeclarationDescriptor target = bindings.get(BindingContext.SHORT_REFERENCE_TO_COMPANION_OBJECT, name);
        if (target == null) target = bindings.get(BindingContext.REFERENCE_TARGET, name);
        if (target == null || ErrorUtils.isError(target) || target instanceof ValueParameterDescriptor) {
            print("unresolved", name.getReferencedName(), name, "");
        } else {
            print("used", key(target), name, "");
        }
    }
}
