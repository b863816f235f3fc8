using System;
using System.Collections;
using System.Collections.Generic;
using System.Data;
using System.Data.Common;
using System.Data.Odbc;
using System.Data.OleDb;
using System.Data.SqlTypes;
using Dtsxpy.Hosting;
using Microsoft.SqlServer.Dts.Runtime.Wrapper;
using static Microsoft.SqlServer.Dts.Runtime.Wrapper.DataType;

namespace Dtsxpy.Data
{
    public sealed class ProviderParameter : DbParameter
    {
        // A member of SqlDbType, OleDbType, OdbcType or DbType. With none, the value decides.
        Enum declared;

        public ProviderParameter() { }
        public ProviderParameter(string name, object value) { ParameterName = name; Value = value; }
        public ProviderParameter(string name, SqlDbType type) : this(name, type, 0) { }
        public ProviderParameter(string name, SqlDbType type, int size) : this(name, type, size, "") { }
        public ProviderParameter(string name, SqlDbType type, int size, string column)
            : this(name, (Enum)type, size, column) { }
        public ProviderParameter(string name, OleDbType type) : this(name, type, 0) { }
        public ProviderParameter(string name, OleDbType type, int size) : this(name, type, size, "") { }
        public ProviderParameter(string name, OleDbType type, int size, string column)
            : this(name, (Enum)type, size, column) { }
        public ProviderParameter(string name, OdbcType type) : this(name, type, 0) { }
        public ProviderParameter(string name, OdbcType type, int size) : this(name, type, size, "") { }
        public ProviderParameter(string name, OdbcType type, int size, string column)
            : this(name, (Enum)type, size, column) { }

        ProviderParameter(string name, Enum type, int size, string column)
        {
            ParameterName = name;
            declared = type;
            Size = size;
            SourceColumn = column;
        }

        public override string ParameterName { get; set; } = "";
        public override object Value { get; set; }
        public override ParameterDirection Direction { get; set; } = ParameterDirection.Input;
        public override int Size { get; set; }
        public override byte Precision { get; set; }
        public override byte Scale { get; set; }
        public override bool IsNullable { get; set; }
        public override string SourceColumn { get; set; } = "";
        public override bool SourceColumnNullMapping { get; set; }
        public override DataRowVersion SourceVersion { get; set; } = DataRowVersion.Current;
        public override DbType DbType
        {
            get => declared is DbType ? (DbType)declared : DbType.String;
            set => declared = value;
        }
        public SqlDbType SqlDbType
        {
            get => declared is SqlDbType ? (SqlDbType)declared : SqlDbType.NVarChar;
            set => declared = value;
        }
        public OleDbType OleDbType
        {
            get => declared is OleDbType ? (OleDbType)declared : OleDbType.VarWChar;
            set => declared = value;
        }
        public OdbcType OdbcType
        {
            get => declared is OdbcType ? (OdbcType)declared : OdbcType.NVarChar;
            set => declared = value;
        }

        internal string Marker => "@" + ParameterName.TrimStart('@');

        public override void ResetDbType() => declared = null;
        public override string ToString() => ParameterName;

        internal object[] Pack(bool isPositional)
        {
            if (Value == null && Direction == ParameterDirection.Input)
                throw new ProviderException("The query expects the parameter '" + ParameterName
                    + "', which was not supplied.", 8178);
            object value = Value is INullable sql
                ? (sql.IsNull ? null : sql.GetType().GetProperty("Value").GetValue(sql)) : Value;
            if (!Wire.IsSingleValue(value))
                throw new ArgumentException("A parameter cannot be a " + value.GetType() + ".");
            DataType kind = Kind(value);
            if (kind == DT_WSTR && value != null && !(value is DBNull))
                value = Convert.ToString(value);
            if (value is string text && Size > 0 && text.Length > Size && kind == DT_WSTR)
                value = text.Substring(0, Size);  // As ADO.NET does.
            int scale = kind == DT_NUMERIC
                ? Scale : kind == DT_DBTIMESTAMP2 || kind == DT_DBTIME2 || kind == DT_DBTIMESTAMPOFFSET ? 7 : 0;
            if (kind == DT_NUMERIC && Scale == 0 && Direction == ParameterDirection.Input && !(value is DBNull))
                scale = Units.ScaleOf((decimal)(value = Convert.ToDecimal(value)));
            var limits = new object[] { 0, kind == DT_NUMERIC ? 38 : 0, scale };
            return new[] { isPositional ? "" : Marker, value, (int)kind, limits, (int)Direction };
        }

        DataType Kind(object value)
        {
            switch (declared?.ToString())
            {
                case null: return value is DateTime ? DT_DBTIMESTAMP : DT_EMPTY;
                case "Variant": case "Object": return DT_EMPTY;
                case "Bit": case "Boolean": return DT_BOOL;
                case "TinyInt": case "UnsignedTinyInt": case "Byte": case "SByte": case "SmallInt": case "Int16": return DT_I2;
                case "Int": case "Integer": case "Int32": case "UnsignedSmallInt": case "UInt16": return DT_I4;
                case "BigInt": case "Int64": case "UnsignedInt": case "UInt32": case "UnsignedBigInt": case "UInt64": return DT_I8;
                case "Real": case "Single": return DT_R4;
                case "Float": case "Double": return DT_R8;
                case "Decimal": case "Numeric": case "VarNumeric": return DT_NUMERIC;
                case "Money": case "SmallMoney": case "Currency": return DT_CY;
                case "Date": return declared is OleDbType ? DT_DBTIMESTAMP : DT_DBDATE;
                case "DBDate": return DT_DBDATE;
                case "DateTime": case "SmallDateTime": case "DBTimeStamp": return DT_DBTIMESTAMP;
                case "DateTime2": return DT_DBTIMESTAMP2;
                case "DateTimeOffset": return DT_DBTIMESTAMPOFFSET;
                case "Time": case "DBTime": return DT_DBTIME2;
                case "UniqueIdentifier": case "Guid": return DT_GUID;
                case "Binary": case "VarBinary": case "LongVarBinary": case "Image": case "Timestamp": return DT_BYTES;
                default: return DT_WSTR;
            }
        }
    }

    public sealed class ProviderParameterCollection : DbParameterCollection
    {
        internal readonly List<ProviderParameter> Items = new List<ProviderParameter>();

        public override int Count => Items.Count;
        public override object SyncRoot => Items;
        public new ProviderParameter this[int index] { get => Items[index]; set => Items[index] = value; }
        public new ProviderParameter this[string name] { get => Items[Known(name)]; set => Items[Known(name)] = value; }

        public ProviderParameter Add(ProviderParameter parameter) => Items[Add((object)parameter)];
        public ProviderParameter Add(string name, object value) => AddWithValue(name, value);
        public ProviderParameter AddWithValue(string name, object value) => Add(new ProviderParameter(name, value));
        public ProviderParameter Add(string name, SqlDbType type) => Add(new ProviderParameter(name, type));
        public ProviderParameter Add(string name, SqlDbType type, int size)
            => Add(new ProviderParameter(name, type, size));
        public ProviderParameter Add(string name, SqlDbType type, int size, string column)
            => Add(new ProviderParameter(name, type, size, column));
        public ProviderParameter Add(string name, OleDbType type) => Add(new ProviderParameter(name, type));
        public ProviderParameter Add(string name, OleDbType type, int size)
            => Add(new ProviderParameter(name, type, size));
        public ProviderParameter Add(string name, OleDbType type, int size, string column)
            => Add(new ProviderParameter(name, type, size, column));
        public ProviderParameter Add(string name, OdbcType type) => Add(new ProviderParameter(name, type));
        public ProviderParameter Add(string name, OdbcType type, int size)
            => Add(new ProviderParameter(name, type, size));
        public ProviderParameter Add(string name, OdbcType type, int size, string column)
            => Add(new ProviderParameter(name, type, size, column));

        public override int Add(object parameter) => ((IList)Items).Add(parameter);
        public void AddRange(ProviderParameter[] parameters) => Items.AddRange(parameters);
        public override void AddRange(Array parameters)
            => AddRange(Array.ConvertAll((object[])parameters, each => (ProviderParameter)each));
        public override void Clear() => Items.Clear();
        public override bool Contains(object parameter) => IndexOf(parameter) >= 0;
        public override bool Contains(string name) => IndexOf(name) >= 0;
        public override void CopyTo(Array target, int index) => ((IList)Items).CopyTo(target, index);
        public override IEnumerator GetEnumerator() => Items.GetEnumerator();
        public override int IndexOf(object parameter) => ((IList)Items).IndexOf(parameter);
        public override int IndexOf(string name)
            => Items.FindIndex(each => each.ParameterName.Equals(name, StringComparison.OrdinalIgnoreCase));
        public override void Insert(int index, object parameter) => ((IList)Items).Insert(index, parameter);
        public void Remove(ProviderParameter parameter) => Items.Remove(parameter);
        public override void Remove(object parameter) => ((IList)Items).Remove(parameter);
        public override void RemoveAt(int index) => Items.RemoveAt(index);
        public override void RemoveAt(string name) => Items.RemoveAt(Known(name));

        protected override DbParameter GetParameter(int index) => this[index];
        protected override DbParameter GetParameter(string name) => this[name];
        protected override void SetParameter(int index, DbParameter parameter)
            => this[index] = (ProviderParameter)parameter;
        protected override void SetParameter(string name, DbParameter parameter)
            => this[name] = (ProviderParameter)parameter;

        int Known(string name) => Contains(name)
            ? IndexOf(name) : throw new IndexOutOfRangeException("The command has no parameter " + name + ".");
    }
}
