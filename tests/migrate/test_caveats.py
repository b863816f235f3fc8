"""The package is model-written, in the shape of those that SSIS 2005 saved."""

from dtsxpy.formats.notes import Outcome
from dtsxpy.migrate.package import migrate_package
from tests.support.package_xml import guid

PACKAGE = b"""<DTS:Executable xmlns:DTS="www.microsoft.com/SqlServer/Dts" DTS:ExecutableType="MSDTS.Package.1">
<DTS:Property DTS:Name="PackageFormatVersion">2</DTS:Property>
<DTS:Executable DTS:ExecutableType="DTS.Pipeline.1"><DTS:Property DTS:Name="ObjectName">Flow</DTS:Property>
<DTS:ObjectData><pipeline id="0"><components>
<component id="1" name="Find" componentClassID="DTSTransform.Lookup.1"><outputs>
<output id="2" name="Errors" isErrorOut="true"><outputColumns>
<outputColumn id="3" lineageId="3" name="ErrorColumn" dataType="i4" specialFlags="2"/>
</outputColumns></output></outputs></component>
<component id="4" name="Hash" componentClassID="Vendor.Hash">
<properties><property id="7" name="InputColumnLineageIDs" containsID="false">3,3</property></properties>
<inputs><input id="5" name="In"><inputColumns><inputColumn id="6" lineageId="3"/></inputColumns></input></inputs>
</component></components><paths><path id="8" name="Errors" startId="2" endId="5"/></paths></pipeline></DTS:ObjectData>
</DTS:Executable>
<DTS:Executable DTS:ExecutableType="Microsoft.SqlServer.Dts.Tasks.ScriptTask.ScriptTask">
<DTS:Property DTS:Name="ObjectName">Script</DTS:Property><DTS:ObjectData><ScriptProject>
<ProjectItem Name="dts://Scripts/a/ScriptMain.vsaitem">Class ScriptMain : End Class</ProjectItem>
</ScriptProject></DTS:ObjectData></DTS:Executable></DTS:Executable>"""


def test_the_report_names_what_2005_did_otherwise():
    notes = migrate_package(PACKAGE, "old.dtsx").notes
    for outcome, where, words in (
        (Outcome.DIFFERENT, r"\Package\Flow\Find", "No Match output"),
        (Outcome.DIFFERENT, r"\Package\Flow\Find", "ErrorColumn"),
        (Outcome.TO_DO, r"\Package\Flow\Hash", "does not know its class"),
        (Outcome.TO_DO, r"\Package\Script", "paste its code"),
    ):
        assert any(each[:2] == (outcome, where) and words in each.text for each in notes)


def test_a_list_of_lineage_ids_becomes_a_list_of_paths():
    column = rb"#{Package\Flow\Find.Outputs[Errors].Columns[ErrorColumn]}"
    assert b">%b,%b<" % (column, column) in migrate_package(PACKAGE, "old.dtsx").content


def test_the_report_says_that_short_rows_are_read_otherwise():
    manager = b"""<DTS:ConnectionManager><DTS:Property DTS:Name="ObjectName">In</DTS:Property>
<DTS:Property DTS:Name="DTSID">FILE_ID</DTS:Property><DTS:Property DTS:Name="CreationName">FLATFILE</DTS:Property>
<DTS:ObjectData><DTS:ConnectionManager><DTS:Property DTS:Name="Format">Delimited</DTS:Property></DTS:ConnectionManager>
</DTS:ObjectData></DTS:ConnectionManager></DTS:Executable>"""
    source = b"""<components><component id="20" name="Read" componentClassID="DTSAdapter.FlatFileSource.1">
<connections><connection id="21" name="FlatFileConnection" connectionManagerID="FILE_ID"/></connections></component>"""
    package = PACKAGE.replace(b"<components>", source).removesuffix(b"</DTS:Executable>") + manager
    package = package.replace(b"FILE_ID", guid("In").encode())
    [note] = (each for each in migrate_package(package, "old.dtsx").notes if "too few columns" in each.text)
    assert note[:2] == (Outcome.DIFFERENT, r"\Package\Flow\Read")
