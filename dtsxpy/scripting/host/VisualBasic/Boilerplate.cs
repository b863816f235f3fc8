using System;
using System.Threading;
using System.Windows.Forms;

// What the compiler puts into every assembly, for the My namespace and for SSIS 2005's host.
namespace Microsoft.VisualBasic
{
    public sealed class HideModuleNameAttribute : Attribute { }

    public sealed class MyGroupCollectionAttribute : Attribute
    {
        public MyGroupCollectionAttribute(string type, string create, string dispose, string alias) { }
    }
}

namespace Microsoft.VisualBasic.CompilerServices
{
    public sealed class StandardModuleAttribute : Attribute { }
    public sealed class OptionTextAttribute : Attribute { }
    public sealed class OptionCompareAttribute : Attribute { }
    public sealed class DesignerGeneratedAttribute : Attribute { }
    public sealed class HostServices { public static IVbHost VBHost { get; set; } }

    public interface IVbHost
    {
        IWin32Window GetParentWindow();
        string GetWindowTitle();
    }
}

namespace Microsoft.VisualBasic.ApplicationServices
{
    public class ApplicationBase
    {
        public System.Globalization.CultureInfo Culture => Thread.CurrentThread.CurrentCulture;
        public void ChangeCulture(string name)
            => Thread.CurrentThread.CurrentCulture = new System.Globalization.CultureInfo(name);
        public string GetEnvironmentVariable(string name)
            => Dtsxpy.Windows.SystemShims.GetEnvironmentVariable(name)
                ?? throw new ArgumentException("Environment variable is not defined: '" + name + "'.");
    }

    public class ConsoleApplicationBase : ApplicationBase { }
    public class User { public string Name => Environment.UserName; }
}

namespace Microsoft.VisualBasic.MyServices.Internal
{
    public class ContextValue<T>
    {
        readonly ThreadLocal<T> held = new ThreadLocal<T>();

        public T Value { get => held.Value; set => held.Value = value; }
    }
}
