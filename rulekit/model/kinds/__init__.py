"""The kinds of model. Each has one declaration here and one module in `rulekit.inference`."""

from rulekit.model.kinds.bayes import BAYES
from rulekit.model.kinds.belief import BELIEF
from rulekit.model.kinds.clusters import CLUSTERS
from rulekit.model.kinds.formula import FORMULA
from rulekit.model.kinds.fuzzy import FUZZY
from rulekit.model.kinds.neurofuzzy import NEUROFUZZY
from rulekit.model.kinds.tree import TREE

KINDS = {kind.name: kind for kind in (BELIEF, FUZZY, NEUROFUZZY, CLUSTERS, BAYES, TREE, FORMULA)}
