"""The run report as one HTML file that needs no other."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import PurePath

from markupsafe import Markup

from dtsxpy.reports.html.drawing import Arrow, Box, Picture, as_svg, picture
from dtsxpy.reports.html.graphs import kind_title
from dtsxpy.reports.html.templating import new_templates
from dtsxpy.reports.run_report import Json

_TONES = {
    "success": "ready",
    "completion": "configure",
    "failure": "blocked",
    "refused": "blocked",
    "canceled": "repair",
}


def _tone(result: str) -> str:
    return _TONES.get(result, "note")


def _walk(task: Json, depth: int = 0) -> Iterator[tuple[int, Json]]:
    yield depth, task
    for child in task.get("tasks", ()):
        yield from _walk(child, depth + 1)


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{seconds:.2f} s" if seconds < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def _drawn(container: Json) -> Picture:
    tasks = [each for each in container["tasks"] if each["kind"] != "EventHandler" or each["tasks"]]
    numbers = {each["name"]: number for number, each in enumerate(tasks) if each["kind"] != "EventHandler"}
    boxes = []
    for each in tasks:
        subtitle = kind_title(each["kind"]) if each["kind"] == "EventHandler" else each["result"]
        subtitle += f", {each['runs']:,} runs" * (each["runs"] > 1) + f", {_duration(each['seconds'])}" * bool(
            each["runs"]
        )
        inside = _drawn(each) if each.get("tasks") else None
        style = f"{_tone(each['result'])} {'group' * bool(inside)} {'handler' * (each['kind'] == 'EventHandler')}"
        boxes.append(Box(each["name"], subtitle, style, inside=inside, tooltip=kind_title(each["kind"])))
    arrows = [
        Arrow(numbers[each["from"]], numbers[each["to"]], f"{each['on']} {'either' * (not each['all_required'])}")
        for each in container["constraints"]
        if {each["from"], each["to"]} <= numbers.keys()
    ]
    return picture(boxes, arrows)


def _data_flow(flow: Json, messages: list[Json]) -> Markup:
    blamed = {each["component"] for each in messages if each["level"] == "error" and each["where"] == flow["where"]}
    # The other components of a flow that failed were stopped half way.
    tone = _tone("canceled" if flow["result"] == "failure" else flow["result"])
    numbers = {each["name"]: number for number, each in enumerate(flow["components"])}
    boxes = [
        Box(each["name"], kind_title(each["kind"]), "blocked" if each["name"] in blamed else tone)
        for each in flow["components"]
    ]
    arrows = [
        Arrow(numbers[each["from"]], numbers[each["to"]], "failure" * each["is_error"], f"{each['rows']:,} rows")
        for each in flow["paths"]
        if each["to"] is not None
    ]
    return as_svg(picture(boxes, arrows), f"Data flow {flow['name']}")


def run_page(report: Json) -> str:
    templates = new_templates()
    templates.filters |= {"tone": _tone, "duration": _duration}
    return templates.get_template("run.html").render(
        report=report,
        style=Markup(files(__package__).joinpath("assets/report.css").read_text("utf-8")),
        walk=_walk,
        name_of=lambda path: PurePath(path).name,
        control_flow=lambda package: as_svg(_drawn(package), "Control flow"),
        data_flow=_data_flow,
    )
