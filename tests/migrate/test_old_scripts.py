"""A Script Component of 2008. It is model-written, and tests numeric ids as the designer's generated code does."""

import copy

from dtsxpy.formats.dtsx import load_package, package_of
from dtsxpy.migrate.files import migrate
from tests.formats.test_dtsx import stored
from tests.support.package_xml import guid

CODE = """using Microsoft.SqlServer.Dts.Pipeline;
public class UserComponent : ScriptComponent {
    public override void PrimeOutput(int count, int[] ids, PipelineBuffer[] buffers) {
        if (ids[0] != 12) return;
        var rows = new ScriptBuffer(buffers[0], GetColumnIndexes(12));
        rows.AddRow(); rows[0] = ComponentMetaData.RuntimeConnectionCollection.GetObjectByID(11).Name.Length;
        rows.SetEndOfRowset(); }
}
public class ScriptMain : UserComponent { }"""
PACKAGE = f"""<DTS:Executable xmlns:DTS="www.microsoft.com/SqlServer/Dts">
{stored(PackageFormatVersion=3, ObjectName="Old")}
<DTS:ConnectionManager>{stored(ObjectName="File", DTSID=guid("File"), CreationName="FILE")}</DTS:ConnectionManager>
<DTS:Variable>{stored(ObjectName="Rows", Namespace="User")}<DTS:VariableValue DTS:DataType="3">0</DTS:VariableValue>
</DTS:Variable>
<DTS:Executable>{stored(ObjectName="Flow", CreationName="SSIS.Pipeline.2")}<DTS:ObjectData><pipeline id="0"><components>
<component id="10" name="Make" componentClassID="DTS.ManagedComponentWrapper.2"><properties>
<property name="UserComponentTypeName">Microsoft.SqlServer.Dts.Pipeline.ScriptComponentHost, TxScript</property>
<property name="SourceCode" isArray="true"><arrayElements>
<arrayElement>main.cs</arrayElement><arrayElement>{CODE}</arrayElement></arrayElements></property></properties>
<connections><connection id="11" name="Source" connectionManagerID="{guid("File")}"/></connections>
<outputs><output id="12" name="Out"><outputColumns><outputColumn id="13" lineageId="13" name="N" dataType="i4"/>
</outputColumns></output></outputs></component>
<component id="20" name="Count" componentClassID="DTSTransform.RowCount.2">
<properties><property name="VariableName">User::Rows</property></properties>
<inputs><input id="21" name="In"/></inputs><outputs><output id="22" name="Out" synchronousInputId="21"/></outputs>
</component></components><paths><path id="30" name="Rows" startId="12" endId="21"/></paths></pipeline></DTS:ObjectData>
</DTS:Executable></DTS:Executable>"""


def migrated(folder):
    (folder / "Old.dtsx").write_text(PACKAGE)
    return migrate(folder / "Old.dtsx", folder / "new")[0].target


def test_it_still_finds_its_ports_and_connections_after_migration(run, tmp_path):
    new = migrated(tmp_path)
    assert [run(each)["Rows"] for each in (tmp_path / "Old.dtsx", new)] == [1, 1]


def test_a_copy_of_it_does_not_share_its_ports(tmp_path):
    root = load_package(migrated(tmp_path)).root.xml
    script = next(root.iter("component"))
    script.addnext(twin := copy.deepcopy(script))
    for element in twin.iterfind(".//*[@refId]"):
        element.set("refId", element.get("refId").replace("Make", "Copy"))
    twin.set("refId", twin.get("refId").replace("Make", "Copy"))
    ids = [port.id for _, port in package_of(root, "").root.executables[0].pipeline.ports()]
    assert len(set(ids)) == len(ids) == 4
