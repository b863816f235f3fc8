using System;
using System.Collections;
using System.Linq;
using System.Text;
using System.Text.RegularExpressions;
using ADODB;
using Dtsxpy.Hosting;

namespace Dtsxpy.Windows
{
    /// <summary>Members of Environment, Encoding, TimeZoneInfo, Type and Marshal, as the package's Windows has them.</summary>
    public static class SystemShims
    {
        const int Western = 1252;

        public static string get_CurrentDirectory() => DirectoryShims.GetCurrentDirectory();
        public static void set_CurrentDirectory(string path) => DirectoryShims.SetCurrentDirectory(path);

        /// <summary>Names ignore case. The machine's and the user's variables are those of the process.</summary>
        public static string GetEnvironmentVariable(string name) => Environment.GetEnvironmentVariable(Spelled(name));
        public static string GetEnvironmentVariable(string name, EnvironmentVariableTarget target)
            => GetEnvironmentVariable(name);
        public static IDictionary GetEnvironmentVariables(EnvironmentVariableTarget target)
            => Environment.GetEnvironmentVariables();
        public static string ExpandEnvironmentVariables(string text)
            => Environment.ExpandEnvironmentVariables(Regex.Replace(text, "(?<=%)[^%]+(?=%)",
                name => Spelled(name.Value)));
        public static void SetEnvironmentVariable(string name, string value)
            => Environment.SetEnvironmentVariable(Spelled(name), value);

        public static void SetEnvironmentVariable(string name, string value, EnvironmentVariableTarget target)
        {
            // Mono would do nothing, and say nothing.
            if (target != EnvironmentVariableTarget.Process)
                throw new PlatformNotSupportedException("The environment variable " + name
                    + " cannot be stored for the user or the machine here.");
            SetEnvironmentVariable(name, value);
        }

        public static Encoding get_Default()
        {
            int codePage = Conversation.Current.Culture.TextInfo.ANSICodePage;
            return Encoding.GetEncoding(codePage == 0 ? Western : codePage);
        }

        public static Encoding GetEncoding(int codePage)
            => codePage == 0 ? get_Default() : Encoding.GetEncoding(codePage);

        public static TimeZoneInfo FindSystemTimeZoneById(string id)
        {
            return TimeZoneInfo.FindSystemTimeZoneById((string)Conversation.Call("time_zone", id));
        }

        public static DateTime ConvertTimeBySystemTimeZoneId(DateTime time, string target)
        {
            return TimeZoneInfo.ConvertTime(time, FindSystemTimeZoneById(target));
        }

        public static DateTime ConvertTimeBySystemTimeZoneId(DateTime time, string source, string target)
        {
            return TimeZoneInfo.ConvertTime(time, FindSystemTimeZoneById(source), FindSystemTimeZoneById(target));
        }

        public static DateTimeOffset ConvertTimeBySystemTimeZoneId(DateTimeOffset time, string target)
        {
            return TimeZoneInfo.ConvertTime(time, FindSystemTimeZoneById(target));
        }

        /// <summary>How a script with embedded interop types makes its ADODB objects.</summary>
        public static Type GetTypeFromCLSID(Guid id)
        {
            switch (id.ToString())
            {
                case "00000535-0000-0010-8000-00aa006d2ea4": return typeof(RecordsetClass);
                case "00000514-0000-0010-8000-00aa006d2ea4": return typeof(ConnectionClass);
                case "00000507-0000-0010-8000-00aa006d2ea4": return typeof(CommandClass);
                default: throw new NotSupportedException("The COM class " + id + " cannot be made here.");
            }
        }

        // What is COM on Windows is an ordinary object here.
        public static int ReleaseComObject(object value) => 0;
        public static int FinalReleaseComObject(object value) => 0;

        static string Spelled(string variable)
        {
            return Environment.GetEnvironmentVariable(variable) != null ? variable
                : Environment.GetEnvironmentVariables().Keys.Cast<string>()
                    .FirstOrDefault(each => each.Equals(variable, StringComparison.OrdinalIgnoreCase)) ?? variable;
        }
    }
}
