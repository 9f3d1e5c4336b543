// Prints what Roslyn makes of each name in the files on standard input. `compiled.py` describes the rows.

using System;
using System.IO;
using System.Linq;
using System.Text.RegularExpressions;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

var paths = Console.In.ReadToEnd().Split('\n', StringSplitOptions.RemoveEmptyEntries);
var trees = paths.Select(path => CSharpSyntaxTree.ParseText(File.ReadAllText(path), path: path)).ToList();
var runtime = Directory.GetFiles(Path.GetDirectoryName(typeof(object).Assembly.Location), "System*.dll");
var options = new CSharpCompilationOptions(OutputKind.DynamicallyLinkedLibrary, allowUnsafe: true);
var compilation = CSharpCompilation.Create("subject", trees, runtime.Select(path => MetadataReference.CreateFromFile(path)), options);
using var output = new StreamWriter(Console.OpenStandardOutput());

foreach (var tree in trees)
{
    var model = compilation.GetSemanticModel(tree);
    var text = tree.GetText();
    void Print(string row, string subject, int position, string more = "") =>
        output.WriteLine($"{row}\t{subject}\t{tree.FilePath}\t{text.Lines.IndexOf(position) + 1}\t{more}");

    foreach (var skipped in tree.GetRoot().DescendantTrivia().Where(each => each.IsKind(SyntaxKind.DisabledTextTrivia)))
        foreach (Match word in Regex.Matches(skipped.ToString(), @"\w+"))
            Print("unresolved", word.Value, skipped.SpanStart + word.Index);

    foreach (var node in tree.GetRoot().DescendantNodes())
    {
        if (node is SimpleNameSyntax name)
        {
            var used = model.GetSymbolInfo(name).Symbol;
            if (used is IMethodSymbol { MethodKind: MethodKind.Constructor }) used = used.ContainingType;
            var suffix = name.Parent is AttributeSyntax ? "Attribute" : "";
            if (used is null or IErrorTypeSymbol) Print("unresolved", name.Identifier.ValueText + suffix, name.SpanStart);
            else if (!name.IsVar) Print("used", Key(used), name.SpanStart);
        }
        else if (node is ConstructorInitializerSyntax or ImplicitObjectCreationExpressionSyntax)
        {
            Print("unresolved", model.GetSymbolInfo(node).Symbol?.ContainingType.Name, node.SpanStart);
        }
        else if (node is MemberDeclarationSyntax or VariableDeclaratorSyntax && model.GetDeclaredSymbol(node) is { } symbol)
        {
            var group = symbol switch
            {
                INamedTypeSymbol { ContainingType: null } => "top",
                IMethodSymbol { MethodKind: MethodKind.Ordinary } => "method",
                INamedTypeSymbol or IFieldSymbol or IEventSymbol or IPropertySymbol { IsIndexer: false } => "other",
                _ => null,
            };
            var place = symbol.Locations.FirstOrDefault(each => each.SourceTree == tree && node.Span.Contains(each.SourceSpan));
            if (group is null || place is null) continue;
            Print("defined", Key(symbol), place.SourceSpan.Start, $"{group}\t{symbol.Name.Split('.')[^1]}");
            if (symbol is INamedTypeSymbol type) PrintImplementations(type);
            ISymbol overridden = (symbol as IMethodSymbol)?.OverriddenMethod;
            overridden ??= (symbol as IPropertySymbol)?.OverriddenProperty;
            if (overridden is not null) output.WriteLine($"overrides\t{Key(symbol)}\t{Key(overridden)}");
        }
    }
}

void PrintImplementations(INamedTypeSymbol type)
{
    foreach (var member in type.AllInterfaces.SelectMany(each => each.GetMembers()))
        if (type.FindImplementationForInterfaceMember(member) is { } own)
            output.WriteLine($"overrides\t{Key(own)}\t{Key(member)}");
}

static string Key(ISymbol symbol) => symbol.ContainingSymbol is null ? "" : $"{Key(symbol.ContainingSymbol)}.{symbol.Name.Split('.')[^1]}";
