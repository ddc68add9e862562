"""What `--model` adds to the report of `check`. Without a model it adds nothing, and imports nothing."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gridcheck.engine.run import RunOptions
    from gridcheck.planner.models import ModelPlan
    from gridcheck.project.config import Project
    from gridcheck.report.html_page import Content


class ModelCheck:
    def __init__(self, project: Project, file: Path | None, options: RunOptions) -> None:
        self._model: ModelPlan | None = None
        if file is not None:
            from gridcheck.planner.run import PlanRequest, make_plan

            self._model = make_plan(project, PlanRequest(model=file), options).model

    def fails(self, strict: bool) -> bool:
        if self._model is None:
            return False
        return bool(self._model.layers_with("failed", "refused") or (strict and self._model.layers_with("unknown")))

    def json(self) -> dict[str, object]:
        return {} if self._model is None else {"model": self._model}

    def text(self) -> str:
        if self._model is None:
            return ""
        from gridcheck.planner.text import model_text

        return "\n" + model_text(self._model)

    def html(self) -> Content:
        if self._model is None:
            return None
        from gridcheck.planner.html import model_section

        return model_section(self._model)
