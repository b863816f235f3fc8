"""The old package below is written to the layout of [MS-DTSX], with the class ids of SSIS 2008."""

import pytest

from dtsxpy.audit.inspection import inspect
from dtsxpy.formats.dtsx import read_package
from dtsxpy.formats.kinds import kind_of
from dtsxpy.model.package import ConstraintTest, Result
from dtsxpy.values.types import DT
from tests.support.package_xml import add_dts


def stored(**properties):
    return "".join(f'<DTS:Property DTS:Name="{name}">{text}</DTS:Property>' for name, text in properties.items())


OLD = f"""<?xml version="1.0" encoding="ENCODING"?>
<DTS:Executable xmlns:DTS="www.microsoft.com/SqlServer/Dts" DTS:ExecutableType="SSIS.Package.2">
{stored(PackageFormatVersion=3, ObjectName="Café", MaxErrorCount=4)}
<DTS:Variable>{stored(ObjectName="N", Namespace="User")}<DTS:VariableValue DTS:DataType="8">x</DTS:VariableValue>
</DTS:Variable>
<DTS:Executable>{stored(ObjectName="First", DTSID="{AA}", CreationName="STOCK:SEQUENCE", Disabled=-1)}</DTS:Executable>
<DTS:Executable>{stored(ObjectName="Flow", DTSID="{BB}", CreationName="SSIS.Pipeline.2")}
<DTS:ObjectData><pipeline id="0"><components>
<component id="1" name="Count" componentClassID="{{150E6007-7C6A-4CC3-8FF3-FC73783A972E}}">
<inputs><input id="2" name="In"><inputColumns><inputColumn id="3" name="" lineageId="6"/></inputColumns>
</input></inputs>
</component>
<component id="4" name="Odd" componentClassID="Vendor.Lookup"><outputs><output id="5" name="Out" synchronousInputId="0">
<outputColumns><outputColumn id="6" name="Price" lineageId="6" dataType="numeric" precision="9" scale="2"/>
</outputColumns></output></outputs></component>
</components><paths><path id="7" name="Rows" startId="5" endId="2"/></paths></pipeline></DTS:ObjectData>
</DTS:Executable>
<DTS:PrecedenceConstraint>{stored(Value=1, EvalOp=2, LogicalAnd=0)}
<DTS:Executable IDREF="{{aa}}" DTS:IsFrom="-1"/><DTS:Executable IDREF="{{BB}}" DTS:IsFrom="0"/>
</DTS:PrecedenceConstraint>
</DTS:Executable>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_old_package_loads_into_the_same_model(encoding):
    package = read_package(OLD.replace("ENCODING", encoding).encode(encoding), "old.dtsx")
    first, flow = package.root.executables
    (constraint,) = package.root.constraints
    count, odd = flow.pipeline.components
    assert (package.name, package.format_version, package.root.properties["MaximumErrorCount"]) == ("Café", 3, "4")
    assert (first.kind, first.path, first.properties["Disable"], first.line) == ("Sequence", r"\Package\First", "-1", 6)
    assert package.root.variables[0].type.kind is DT.WSTR
    assert (constraint.source, constraint.target, constraint.logical_and) == ("First", "Flow", False)
    assert (constraint.result, constraint.test) == (Result.FAILURE, ConstraintTest.RESULT)
    assert (count.kind, odd.kind) == ("RowCount", "Vendor.Lookup")
    assert (count.inputs[0].columns[0].name, str(count.inputs[0].columns[0].type)) == ("Price", "DT_NUMERIC(9,2)")


def test_every_spelling_of_a_class_is_one_kind():
    spellings = ["Microsoft.Lookup", "DTSTransform.Lookup.3", "{671046b0-aa63-4c9f-90e4-c06e0b710ce3}"]
    assert {kind_of("component", each) for each in spellings} == {"Lookup"}


@pytest.mark.parametrize("is_disabled", [False, True])
def test_an_element_that_ssis_does_not_write_is_refused_unless_its_task_is_disabled(package, tmp_path, is_disabled):
    package.variable("n", "i4", 0)
    task = package.expression_task("Set", "@n = 1", Disabled=is_disabled)
    add_dts(add_dts(task.element, "PropertyExpressions"), "PropertyExpression", '"@n = 2"', Name="Expression")
    found = [each.message for each in inspect(str(package.save(tmp_path / "a.dtsx"))).findings]
    assert any("<DTS:PropertyExpressions> is not supported" in each for each in found) != is_disabled
