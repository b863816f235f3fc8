using System;
using System.Reflection;
using Mono.Cecil;

namespace Dtsxpy.Loading
{
    /// <summary>Tells by their names which parameters of the class library's methods are paths.</summary>
    static class PathParameters
    {
        static readonly string[] owners =
        {
            "System.IO.", "System.Xml.", "System.Data.DataSet", "System.Data.DataTable", "System.Net.WebClient",
            "System.Net.Mail.", "System.Security.Cryptography.X509Certificates.", "System.Reflection.Assembly",
            "System.Diagnostics.TextWriterTraceListener", "System.Diagnostics.FileVersionInfo",
        };
        static readonly string[] endings = { "filename", "dirname", "directoryname", "resultsfile", "assemblyfile" };
        static readonly string[] xmlAddresses = { "uri", "url", "inputuri", "stylesheeturi", "schemauri" };
        static readonly string[] xmlOpeners = { ".ctor", "Load", "Create", "Transform", "Add" };
        static readonly string[] notFiles = { "System.IO.Path", "System.IO.Pipes", "System.IO.IsolatedStorage" };

        /// <summary>Null if none is.</summary>
        public static bool[] Of(MethodReference called)
        {
            string owner = called.DeclaringType.FullName;
            Predicate<string> isPrefix = prefix => owner.StartsWith(prefix, StringComparison.Ordinal);
            if (!Array.Exists(owners, isPrefix) || Array.Exists(notFiles, isPrefix) || owner.EndsWith("Exception"))
                return null;
            var types = new string[called.Parameters.Count];
            foreach (ParameterDefinition parameter in called.Parameters)
                types[parameter.Index] = parameter.ParameterType.Name;
            if (Array.IndexOf(types, "String") < 0)
                return null;
            Type type = Type.GetType(owner.Replace('/', '+') + ", " + called.DeclaringType.Scope);
            foreach (MemberInfo member in type?.GetMember(called.Name) ?? new MemberInfo[0])
                if (member is MethodBase method && Spell(method) == string.Join(",", types))
                {
                    bool mayOpenXml = isPrefix("System.Xml.") && Array.IndexOf(xmlOpeners, called.Name) >= 0;
                    bool[] isPath = Array.ConvertAll(method.GetParameters(), each => IsPath(each, mayOpenXml));
                    return Array.IndexOf(isPath, true) < 0 ? null : isPath;
                }
            return null;
        }

        public static string Spell(MethodBase method)
        {
            return string.Join(",", Array.ConvertAll(method.GetParameters(), each => each.ParameterType.Name));
        }

        static bool IsPath(ParameterInfo parameter, bool mayOpenXml)
        {
            string name = parameter.Name.ToLowerInvariant();
            return parameter.ParameterType == typeof(string)
                && (name == "path" || Array.Exists(endings, name.EndsWith)
                || (mayOpenXml && Array.IndexOf(xmlAddresses, name) >= 0));
        }
    }
}
