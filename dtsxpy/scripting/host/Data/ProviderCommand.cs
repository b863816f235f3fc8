using System;
using System.Collections.Generic;
using System.Data;
using System.Data.Common;
using System.IO;
using System.Linq;
using System.Text;
using System.Xml;

namespace Dtsxpy.Data
{
    public sealed class ProviderCommand : DbCommand
    {
        public ProviderCommand() : this("") { }
        public ProviderCommand(string text) : this(text, null) { }
        public ProviderCommand(string text, ProviderConnection connection) : this(text, connection, null) { }

        public ProviderCommand(string text, ProviderConnection connection, ProviderTransaction transaction)
        {
            CommandText = text;
            Connection = connection;
            Transaction = transaction;
        }

        public override string CommandText { get; set; }
        public override int CommandTimeout { get; set; } = 30;
        public override CommandType CommandType { get; set; } = CommandType.Text;
        public override bool DesignTimeVisible { get; set; }
        public override UpdateRowSource UpdatedRowSource { get; set; } = UpdateRowSource.Both;
        public new ProviderConnection Connection { get; set; }
        public new ProviderTransaction Transaction { get; set; }
        public new ProviderParameterCollection Parameters { get; } = new ProviderParameterCollection();
        protected override DbConnection DbConnection
        {
            get => Connection;
            set => Connection = (ProviderConnection)value;
        }
        protected override DbTransaction DbTransaction
        {
            get => Transaction;
            set => Transaction = (ProviderTransaction)value;
        }
        protected override DbParameterCollection DbParameterCollection => Parameters;

        // A command has run to its end by the time that the script gets control back.
        public override void Cancel() { }
        public override void Prepare() { }

        public new ProviderParameter CreateParameter() => new ProviderParameter();
        public override int ExecuteNonQuery() => ExecuteReader().RecordsAffected;
        public new ProviderDataReader ExecuteReader() => ExecuteReader(CommandBehavior.Default);

        public override object ExecuteScalar()
        {
            ProviderDataReader reader = ExecuteReader();
            return reader.Read() ? reader[0] : null;
        }

        public XmlReader ExecuteXmlReader()
        {
            var text = new StringBuilder();
            for (ProviderDataReader reader = ExecuteReader(); reader.Read();)
                text.Append(reader[0]);
            var settings = new XmlReaderSettings { ConformanceLevel = ConformanceLevel.Fragment };
            return XmlReader.Create(new StringReader(text.ToString()), settings);
        }

        public new ProviderDataReader ExecuteReader(CommandBehavior behavior)
        {
            if (Connection == null)
                throw new InvalidOperationException("The command's Connection property has not been initialized.");
            bool isProcedure = CommandType == CommandType.StoredProcedure;
            // A null Value leaves a procedure's parameter to its default.
            ProviderParameter[] sent = Parameters.Items
                .Where(each => each.Direction == ParameterDirection.ReturnValue ? isProcedure || Connection.IsPositional
                    : !(isProcedure && !Connection.IsPositional && each.Direction == ParameterDirection.Input
                    && each.Value == null))
                .OrderBy(each => each.Direction != ParameterDirection.ReturnValue).ToArray();
            string sql = isProcedure ? ProcedureCall(sent) : CommandType == CommandType.TableDirect
                ? "SELECT * FROM " + CommandText : CommandText;
            bool isSchemaOnly = (behavior & CommandBehavior.SchemaOnly) != 0;
            if (isSchemaOnly && !sql.TrimStart().StartsWith("SELECT", StringComparison.OrdinalIgnoreCase))
                throw new NotSupportedException("CommandBehavior.SchemaOnly works only on a SELECT.");
            object[] packed = Array.ConvertAll<ProviderParameter, object>(sent,
                each => each.Pack(Connection.IsPositional));
            var outcome = (object[])Connection.Use("execute", sql, packed, CommandTimeout);
            for (int index = 0; index < sent.Length; index++)
                if (sent[index].Direction != ParameterDirection.Input)
                    sent[index].Value = ((object[])outcome[2])[index];
            foreach (string message in (object[])outcome[3])
                Connection.Tell(message);
            Table[] tables = Array.ConvertAll((object[])outcome[0], table => Table.Unpack((object[])table));
            if (isSchemaOnly)
                Array.ForEach(tables, table => table.Count = 0);
            return new ProviderDataReader(tables, Convert.ToInt32(outcome[1]),
                (behavior & CommandBehavior.CloseConnection) != 0 ? Connection : null);
        }

        protected override DbParameter CreateDbParameter() => CreateParameter();
        protected override DbDataReader ExecuteDbDataReader(CommandBehavior behavior) => ExecuteReader(behavior);

        string ProcedureCall(ProviderParameter[] parameters)
        {
            string result = "";
            var arguments = new List<string>();
            foreach (ProviderParameter parameter in parameters)
            {
                string marker = Connection.IsPositional ? "?" : parameter.Marker;
                if (parameter.Direction == ParameterDirection.ReturnValue)
                    result = marker + " = ";
                else
                    arguments.Add((Connection.IsPositional ? "" : marker + " = ") + marker
                        + (parameter.Direction == ParameterDirection.Input ? "" : " OUTPUT"));
            }
            return "EXEC " + result + CommandText + " " + string.Join(", ", arguments);
        }
    }
}
