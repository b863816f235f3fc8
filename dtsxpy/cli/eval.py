"""dtsxpy eval"""

import json
from typing import TextIO

import click

from dtsxpy.errors import DtsError
from dtsxpy.expressions.compiler import NoVariables, compile_expression
from dtsxpy.masking import mask
from dtsxpy.values.formatting import to_text


def _answer(text: str) -> dict[str, str | None]:
    try:
        expression = compile_expression(text, NoVariables())
        value = expression.evaluate()
    except DtsError as error:
        return {"error": mask(str(error))}
    return {"type": expression.type.name, "text": None if value is None else to_text(value, expression.type)}


# An expression may start with a minus, and click would find -h inside it.
@click.command("eval", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("expression", required=False)
@click.option("--file", type=click.File(encoding="utf-8-sig"), help="Evaluate each line of this file.")
@click.option(
    "--format", type=click.Choice(["text", "json"]), default="text", show_default=True, help="The form of the output."
)
def eval_command(expression: str | None, file: TextIO | None, format: str) -> int:
    """Evaluate an SSIS expression."""
    if expression == "-h":
        click.echo(click.get_current_context().get_help())
        return 0
    if (expression is None) == (file is None):
        raise click.UsageError("Give either an expression or --file.")
    answers = [_answer(line) for line in file or [expression or ""]]
    if format == "json":
        click.echo(json.dumps(answers if file else answers[0], indent=2))
    else:
        for answer in answers:
            text = answer.get("error") or answer["text"]
            click.echo("NULL" if text is None else text, err="error" in answer)
    return int(any("error" in answer for answer in answers))
