"""What a text says of its words, whatever the error model, as benchmarks/fit_spelling.py prints it.

A score is a natural logarithm, so each of these is added to one or multiplies a term of one.
"""

# That a word is right as it stands

UNCOMMON = 8.76  # a word of the first grade of rare words
RARE = 6.54  # of the second grade
NAME = 2.8  # the list has it as one
RECURS = 1.46  # times the ln of how often its text has it
IN_CODE = 1.95  # its text has it in code or in an address as well
SET_APART = 1.68  # by hyphens or by emphasis

# The same, of a word with capitals

CAPITAL_OPENING = 1.79  # of a sentence, a heading or a cell
CAPITAL_AMID = 4.4
ALL_CAPITALS = 3.48
LISTED_NAME = 0.45
PLACED_AS_NAME = 1.24  # beside another capital, before 's, or alone in a greeting
NAME_CONTEXT = 0.5  # times how well the next word would follow `he`
BEFORE_PRONOUN = -1.83  # or an article

# For the candidates of such a word

CAPITAL_PRIOR = 0.23  # times ln P(c)
CAPITAL_SWAP = 1.28  # the same letters in another order; names differ in their letters
NAME_AMID = 0.99  # a word such as `Wednesday`, which has the capital itself
NAME_OPENING = -0.22  # the same; `Petr` is another name than `Peter`

# Neighbours

CONTEXT = 0.63  # times the ln of how much commoner a pair is than by chance
SPLIT_CONTEXT = 0.48  # the same, between the two words of a split
SPLIT_PRIOR = 0.53  # times ln P(pair): set phrases are the ones that get run together
SPLIT_AT_COMMON = 1.27  # times how very common one of the two is, as few parts of compounds are
UNSEEN_SPLIT = 2.83  # two words that have not been seen together
EXTRA_SPACE = 2.26

# Where all that was typed is real words

REAL_WORD_PRIOR = 0.72  # times ln P(c)
REAL_WORD_CONTEXT = 0.76
JOINED_PRIOR = 0.77  # the same two, for two words that spell one
JOINED_CONTEXT = 0.55
REAL_WORD_EXTRA_SPACE = -4.62

# In a search box

QUERY_UNLISTED = -1.56
QUERY_WITHOUT_LIST = 3.1  # added where the lexicon has only the user's text
QUERY_CONTEXT = 0.95
QUERY_SPLIT = 4.76
QUERY_UNSEEN_SPLIT = -1.0
QUERY_SPLIT_WITH_TYPO = -2.7
QUERY_SEEN_APART = -2.99  # two words that have been seen together are right as they stand
QUERY_EXTRA_SPACE = 6.41
QUERY_EXTRA_SPACE_WITH_TYPO = 6.14
QUERY_REAL_WORD_EXTRA_SPACE = -1.53
