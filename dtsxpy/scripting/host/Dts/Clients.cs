using System;
using System.IO;
using System.Net;
using Dtsxpy.Hosting;
using Dtsxpy.Windows;

namespace Microsoft.SqlServer.Dts.Runtime
{
    public sealed class FtpClientConnection : DtsObject
    {
        readonly ConnectionManager manager;

        public FtpClientConnection(object acquired) { manager = (ConnectionManager)acquired; }

        public string ServerName { get => manager["ServerName"]; set => manager["ServerName"] = value; }
        public int ServerPort
        {
            get => int.Parse(manager["ServerPort"]);
            set => manager["ServerPort"] = value.ToString();
        }
        public string ServerUserName { get => manager["ServerUserName"]; set => manager["ServerUserName"] = value; }
        public string ServerPassword { set => manager["ServerPassword"] = value; }
        public bool UsePassiveMode { set => manager["UsePassiveMode"] = value.ToString(); }

        public bool Connect() => Ask("ftp_connect") == null;
        public void Close() => Ask("ftp_close");
        public string GetWorkingDirectory() => (string)Ask("ftp_folder");
        public void SetWorkingDirectory(string folder) => Ask("ftp_command", "CWD", folder);
        public void CreateRemoteDirectory(string folder) => Ask("ftp_command", "MKD", folder);
        public void DeleteRemoteDirectory(string folder) => Ask("ftp_command", "RMD", folder);
        public void DeleteFiles(string[] remote) => Ask("ftp_delete", (object)remote);
        public void ReceiveFiles(string[] remote, string local, bool overwrite, bool asText)
            => Ask("ftp_receive", remote, local, overwrite, asText);
        public void SendFiles(string[] local, string remote, bool overwrite, bool asText)
            => Ask("ftp_send", local, remote, overwrite, asText);

        /// <summary>An empty list is null, which scripts test for.</summary>
        public void GetListing(out string[] folders, out string[] files)
        {
            string[][] lists = Array.ConvertAll((object[])Ask("ftp_list"),
                names => Array.ConvertAll((object[])names, name => (string)name));
            folders = lists[0].Length > 0 ? lists[0] : null;
            files = lists[1].Length > 0 ? lists[1] : null;
        }

        object Ask(string service, params object[] arguments)
            => Conversation.CallOn(manager.Position, service, arguments);
    }

    public sealed class HttpClientConnection : DtsObject
    {
        readonly ConnectionManager manager;

        public HttpClientConnection(object acquired)
        {
            manager = (ConnectionManager)acquired;
            ServerURL = manager.ConnectionString;
            UseServerCredentials = IsSet("UseServerCredentials");
            ServerUserName = manager["ServerUserName"];
            ServerPassword = manager["ServerPassword"];
        }

        public string ServerURL { get; set; }
        public bool UseServerCredentials { get; set; }
        public string ServerUserName { get; set; }
        public string ServerPassword { private get; set; }

        public byte[] DownloadData()
        {
            using (var client = new WebClient())
            {
                // A cache keeps the login from a server that a redirect leads to.
                if (UseServerCredentials)
                    client.Credentials = new CredentialCache
                    {
                        { new Uri(ServerURL), "Basic", new NetworkCredential(ServerUserName, ServerPassword) },
                        { new Uri(ServerURL), "Digest", new NetworkCredential(ServerUserName, ServerPassword) },
                    };
                if (IsSet("UseProxy"))
                    client.Proxy = new WebProxy(manager["ProxyURL"], IsSet("BypassProxyOnLocal"))
                    {
                        Credentials = IsSet("UseProxyCredentials")
                            ? new NetworkCredential(manager["ProxyUserName"], manager["ProxyPassword"]) : null,
                    };
                return client.DownloadData(ServerURL);
            }
        }

        public void DownloadFile(string path, bool overwrite)
        {
            if (!overwrite && File.Exists(Paths.Local(path)))
                throw new DtsRuntimeException("The file " + path + " already exists.");
            File.WriteAllBytes(Paths.Local(path), DownloadData());
        }

        bool IsSet(string property)
            => Array.IndexOf(new[] { "true", "1", "-1" }, manager[property]?.ToLowerInvariant()) >= 0;
    }
}
