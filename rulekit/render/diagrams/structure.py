"""A whole rule base as a diagram: its inputs with their terms, its models and formulas, and what each one reads."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from rulekit.analysis.search.domain import Domain
from rulekit.language import syntax as s
from rulekit.language.lists import by_line
from rulekit.model.queries import is_one_list
from rulekit.model.spec import Spec
from rulekit.names import DATE
from rulekit.render import wording
from rulekit.render.case.arithmetic import formula_text
from rulekit.render.diagrams.cards import SMALL, card, cell, small, words
from rulekit.render.diagrams.graphs import Diagram, fitted
from rulekit.render.diagrams.pieces import CHARACTER
from rulekit.render.diagrams.sketches import paint_terms
from rulekit.render.diagrams.trees import OUTLINE_COLUMNS, Branch, as_tree, draw_tree, outline_rows
from rulekit.render.page import ACCENT, FAINT, INK, PAPER, SMALLEST_PRINT, SOFT, USUAL_WIDTH
from rulekit.render.variables import describe, plot_title, shown, size_of, term_curves

#: The size of a plot of terms, in points.
_PLOT_WIDTH, _PLOT_HEIGHT = 172, 84
#: A card lists so many inputs with their ranges, or else so many lines of their names alone.
_MOST_DESCRIBED, _MOST_LINES = 6, 8
_EXAMPLE_RULES = 2
#: A tree with more leaves is too wide to draw, and becomes an outline.
_MOST_LEAVES_ABREAST = 8


class _Detail(NamedTuple):
    #: The variables that get a plot of their terms, and the rules or leaves in all the models together.
    plots: int
    rules: int
    has_formulas: bool
    #: Whether inputs that are read by different steps have different cards.
    parts_inputs: bool
    #: The cards that may stand side by side.
    abreast: int
    draws_tree: bool = False


_DETAILS = (
    _Detail(9, 24, True, True, 3, draws_tree=True),
    *(_Detail(9, 24, True, True, 3), _Detail(6, 16, True, True, 3), _Detail(3, 12, True, True, 3)),
    *(_Detail(6, 12, True, True, 2), _Detail(3, 12, True, True, 2)),
    *(_Detail(0, 24, True, True, 3), _Detail(0, 12, True, False, 3), _Detail(0, 12, False, True, 4)),
    *(_Detail(0, 12, False, False, 3), _Detail(0, 6, False, False, 2), _Detail(0, 0, False, False, 3)),
    _Detail(0, 0, False, False, 1),
)


def structure_diagram(
    spec: Spec, domain: Domain, width: float = USUAL_WIDTH, smallest: float = SMALLEST_PRINT, with_plots: bool = True
) -> Diagram:
    """`width` and the `smallest` text are in points. With `with_plots`, cards show terms as far as there is room."""
    characters = int(width * SMALL / smallest / CHARACTER) - 10
    details = dict.fromkeys(detail if with_plots else detail._replace(plots=0) for detail in _DETAILS)
    return fitted(_layouts(spec, domain, list(details), characters), width, smallest)


def _layouts(spec: Spec, domain: Domain, details: list[_Detail], characters: int) -> Iterator[Diagram]:
    trees = [as_tree(model, spec, _MOST_LEAVES_ABREAST + 1) for model in spec.models.values()]
    can_draw = any(tree and len(tree.rules) <= _MOST_LEAVES_ABREAST for tree in trees)
    for detail in (detail for detail in details if can_draw or not detail.draws_tree):
        yield _Drawing(spec, domain, detail, characters).diagram


class _Drawing:
    def __init__(self, spec: Spec, domain: Domain, detail: _Detail, characters: int) -> None:
        self.spec, self.domain, self.detail, self._whole = spec, domain, detail, characters
        self.diagram = Diagram("TB", nodesep="0.1", ranksep="0.24")
        self._graph, self._plots_left, self._narrow = self.diagram.graph, detail.plots, characters // detail.abreast - 2
        #: The node of each variable, and all the nodes so far.
        self._node_of, self._order = dict[str, str](), list[str]()
        listed = [model for model in spec.models.values() if any(rule.form != "formula" for rule in model.rules)]
        self._rules_each, self._is_only_model = detail.rules // max(len(listed), 1), len(listed) == 1
        self._inputs()
        for at, model in enumerate(spec.models.values()):
            if model.rules and model.rules[0].form == "formula":
                self._formulas(model)
            else:
                self._model(model, f"model{at}")
        self.diagram.limit_abreast(self._order, detail.abreast)

    def _add(self, node: str, label: str, names: list[str]) -> None:
        self._graph.node(node, label)
        self._order.append(node)
        self._node_of |= {member: node for name in names for member in self.spec.declared_with(name)}

    def _arrows(self, reads: Iterable[str], node: str) -> None:
        for source in dict.fromkeys(self._node_of[name] for name in reads if name in self._node_of):
            if source != node:
                self._graph.edge(source, node)

    def _plot(self, variable: s.Variable, node: str) -> list[list[str]]:
        if (
            not self._plots_left
            or not variable.members
            or not (curves := term_curves(self.spec, variable, self.domain))
        ):
            return []
        self._plots_left -= 1
        paint = partial(paint_terms, x=curves[0], terms=curves[1], is_date=variable.unit == DATE)
        return [self.diagram.plot(node, _PLOT_WIDTH, _PLOT_HEIGHT, paint)]

    def _inputs(self) -> None:
        spec, readers = self.spec, dict[str, set[object]]()
        for model, flow in spec.flows.items():
            for output, reads in flow.reads.items():
                is_formula = any(rule.form == "formula" for rule in spec.models[model].rules[:1])
                for name in reads or flow.candidates:
                    reader = spec.declared_with(output)[0] if is_formula else (model,)
                    readers.setdefault(spec.declared_with(name)[0], set()).add(reader)
        groups: dict[object, list[tuple[s.Variable, str]]] = {}
        for variable, takes in shown((v.name for v in spec.inputs if spec.declared_with(v.name)[0] in readers), spec):
            node = f"input{spec.positions[variable.name]}"
            has_own_terms = not variable.like or variable.is_sibling or self.detail.plots >= len(spec.variables)
            if has_own_terms and (plot := self._plot(variable, node)):
                title = words(plot_title(variable, spec), 10, INK, True, 26)
                self._add(node, card([[cell(title)], *plot]), [variable.name])
                continue
            alike = frozenset(readers[variable.name]) if self.detail.parts_inputs else None
            groups.setdefault(alike, []).append((variable, takes))
        for at, group in enumerate(groups.values()):
            width = self._narrow if len(groups) > 1 or self._order else self._whole
            self._add(f"inputs{at}", card(self._input_rows(group, width)), [variable.name for variable, _ in group])

    def _input_rows(self, group: list[tuple[s.Variable, str]], width: int) -> list[list[str]]:
        if len(group) > _MOST_DESCRIBED:
            names = words(
                ", ".join(variable.title for variable, _ in group), SMALL, width=width, most_lines=_MOST_LINES
            )
            count = sum(len(self.spec.declared_with(variable.name)) for variable, _ in group)
            return [[cell(words(f"{count:,} inputs", bold=True))], [cell(names)]]
        titles = [words(variable.title, SMALL, bold=True, width=width // 2 + 2) for variable, _ in group]
        return [
            [cell(title), cell(small(takes, width // 2, 2))] for title, (_, takes) in zip(titles, group, strict=True)
        ]

    def _output(self, name: str, formula: str = "") -> str:
        """Returns its node."""
        spec = self.spec
        ((variable, takes),) = shown(spec.declared_with(name), spec)
        node = f"output{spec.positions[variable.name]}"
        plot = self._plot(variable, node)
        asides = [formula, takes * (not plot and takes != describe(s.Variable("")))]
        asides += [wording.costs_of(variable)] if variable.costs else []
        rows = [[cell(words(plot_title(variable, spec) if plot else variable.title, 10, ACCENT, True, self._narrow))]]
        width = self._whole if len(spec.outputs) == 1 else self._narrow
        rows += [[cell(small(text, width, _MOST_LINES))] for text in asides if text]
        self._add(node, card(rows + plot, border=2, colour=ACCENT), [name])
        return node

    def _formulas(self, model: s.Model) -> None:
        reads, lines = self.spec.flows[model.name].reads, by_line(model.rules)
        # Each after those that it reads, which are all behind it.
        for line in sorted(lines, key=lambda line: len(self.spec.behind([line[0].conclusions[0].variable]))):
            names = [rule.conclusions[0].variable for rule in line]
            formula = formula_text(line, self.spec).partition(" = ")[2] if self.detail.has_formulas else ""
            node = self._node_of.get(names[0]) or self._output(names[0], formula and f"= {formula}")
            self._arrows((read for name in names for read in reads[name]), node)

    def _model(self, model: s.Model, node: str) -> None:
        flow, most = self.spec.flows[model.name], self._rules_each
        tree = as_tree(model, self.spec, most) if most > 1 else None
        if is_one_list(model) and not tree:  # grade boundaries are what a reader looks for
            most = self.detail.rules
        elif not self._is_only_model and len(model.rules) > 2 * most:  # a few of many rules only show their form
            most = min(most, _EXAMPLE_RULES)
        is_drawn = bool(tree and self.detail.draws_tree and len(tree.rules) <= _MOST_LEAVES_ABREAST)
        self._add(node, self._model_card(model, tree, 0 if is_drawn else most), [])
        self._arrows(flow.inputs or flow.candidates, node)
        leaves = draw_tree(self.diagram, tree, node, self.spec) if tree and is_drawn else [node]
        for output in dict.fromkeys(self._node_of.get(name) or self._output(name) for name in flow.outputs):
            for leaf in leaves:
                self._graph.edge(leaf, output, color=FAINT if is_drawn else SOFT, penwidth="1" if is_drawn else "1.6")

    def _model_card(self, model: s.Model, tree: Branch | None, most: int) -> str:
        is_wide = self._is_only_model or self.detail.abreast == 1
        width = self._whole * 4 // 5 if is_wide else max(self._narrow, self._whole // 2 - 6)
        span = OUTLINE_COLUMNS if tree and most else 1
        rows = [[cell(words(model.name, bold=True, width=width), span=span)]]
        rows.append([cell(small(f"{model.kind}, {size_of(model)}", width), span=span)])
        if tree and most:
            return card([*rows, *outline_rows(tree, self.spec, width)], fill=PAPER, padding=0)
        rules = by_line(model.rules) if most else []
        for rule in rules[: most + (len(rules) == most + 1)]:
            rows.append([cell(words(wording.line_as_written(rule, self.spec), SMALL, width=width, most_lines=5))])
        rows += [[cell(small(f"and {len(rules) - most:,} more", width))]] if len(rules) > most + 1 else []
        return card(rows, fill=PAPER)
