using System;
using System.Windows.Forms;
using Microsoft.VisualBasic.CompilerServices;

namespace Microsoft.VisualBasic
{
    public sealed class Information
    {
        public static ErrObject Err() => ErrObject.Current;
        public static int Erl() => Err().Erl;
        public static bool IsArray(object value) => value is Array;
        public static bool IsDBNull(object value) => value is DBNull;
        public static bool IsError(object value) => value is Exception;
        public static bool IsNothing(object value) => value == null;
        public static bool IsReference(object value) => !(value is ValueType);
        public static bool IsDate(object value)
            => value is DateTime || (value is string text && Conversions.TryParseDate(text, out DateTime moment));
        public static int LBound(Array array, int rank = 1) => array.GetLowerBound(rank - 1);
        public static int UBound(Array array, int rank = 1) => array.GetUpperBound(rank - 1);
        public static string TypeName(object value) => value == null ? "Nothing" : Conversions.NameOf(value.GetType());

        public static bool IsNumeric(object value)
        {
            if (value is string || value is char)
                return Conversions.ParseNumber(value.ToString(), false) != null;
            return value is bool || Conversions.IsNumber(Convert.GetTypeCode(value));
        }

        public static VariantType VarType(object value)
        {
            if (value is Array)
                return VariantType.Array | Named(value.GetType().GetElementType());
            return value == null ? VariantType.Object : value is DBNull ? VariantType.Null : Named(value.GetType());
        }

        static VariantType Named(Type type)
            => Enum.TryParse(Conversions.NameOf(type), out VariantType known) ? known : VariantType.Object;
    }

    public sealed class Interaction
    {
        public static object IIf(bool condition, object whenTrue, object whenFalse) => condition ? whenTrue : whenFalse;
        public static object Choose(double position, params object[] choices)
            => position >= 1 && (int)position <= choices.Length ? choices[(int)position - 1] : null;
        public static string Environ(string name)
            => Dtsxpy.Windows.SystemShims.GetEnvironmentVariable(name) ?? "";
        public static void Beep() { }

        public static MsgBoxResult MsgBox(object prompt, MsgBoxStyle style = MsgBoxStyle.OkOnly, object title = null)
        {
            var buttons = (MessageBoxButtons)((int)style & 0xF);
            return (MsgBoxResult)MessageBox.Answer(Conversions.ToString(prompt), Conversions.ToString(title), buttons,
                (MessageBoxDefaultButton)((int)style & 0x300));
        }

        public static object Switch(params object[] pairs)
        {
            for (int index = 0; index < pairs.Length; index += 2)
                if (Conversions.ToBoolean(pairs[index]))
                    return pairs[index + 1];
            return null;
        }

        public static object CallByName(object instance, string name, CallType kind, params object[] arguments)
        {
            if (kind == CallType.Method || kind == CallType.Get)
                return NewLateBinding.LateGet(instance, null, name, arguments, null, null, null);
            NewLateBinding.LateSet(instance, null, name, arguments, null, null);
            return null;
        }
    }
}
