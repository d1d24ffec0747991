"""The public plugin interface: all that a plugin needs to import.

Each name is imported as itself, which tells type checkers that it is exported.
"""

from nbstore import limits as limits
from nbstore.errors import InputError as InputError
from nbstore.errors import LimitError as LimitError
from nbstore.errors import PluginError as PluginError
from nbstore.folding import drop_invisibles as drop_invisibles
from nbstore.folding import fold as fold
from nbstore.plugin.classification import Counts as Counts
from nbstore.plugin.classification import Extractor as Extractor
from nbstore.plugin.classification import Smoother as Smoother
from nbstore.plugin.commands import Command as Command
from nbstore.plugin.methods import Method as Method
from nbstore.plugin.methods import TextCounts as TextCounts
from nbstore.plugin.readers import InputFile as InputFile
from nbstore.plugin.readers import Lines as Lines
from nbstore.plugin.readers import Listed as Listed
from nbstore.plugin.readers import Numeral as Numeral
from nbstore.plugin.readers import Reader as Reader
from nbstore.plugin.readers import Row as Row
from nbstore.plugin.registry import hookimpl as hookimpl
from nbstore.plugin.registry import installed as installed
from nbstore.plugin.spans import Rewritten as Rewritten
from nbstore.plugin.spelling import CandidateGenerator as CandidateGenerator
from nbstore.plugin.spelling import Edit as Edit
from nbstore.plugin.spelling import ErrorModel as ErrorModel
from nbstore.plugin.spelling import Scores as Scores
from nbstore.plugin.spelling import Vocabulary as Vocabulary
from nbstore.read_options import read_option as read_option
from nbstore.records import Growth as Growth
from nbstore.text import clean as clean
from nbstore.text import digest as digest
