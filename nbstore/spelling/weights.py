"""What a text says of its words, whatever the error model, as benchmarks/fit_spelling.py prints it.

A score is a natural logarithm, so each of these is added to one or multiplies a term of one.
"""

# That a word is right as it stands

UNCOMMON = 7.57  # a word of the first grade of rare words
RARE = 6.54  # of the second grade
NAME = 2.04  # the list has it as one
RECURS = 1.51  # times the ln of how often its text has it
IN_CODE = 1.26  # its text has it in code or in an address as well
SET_APART = 1.71  # by hyphens or by emphasis

# The same, of a word with capitals

CAPITAL_OPENING = 1.57  # of a sentence, a heading or a cell
CAPITAL_AMID = 4.25
ALL_CAPITALS = 3.45
LISTED_NAME = 0.87
PLACED_AS_NAME = 0.92  # beside another capital, before 's, or alone in a greeting
NAME_CONTEXT = 0.51  # times how well the next word would follow `he`
BEFORE_PRONOUN = -1.43  # or an article

# For the candidates of such a word

CAPITAL_PRIOR = 0.22  # times ln P(c)
CAPITAL_SWAP = 1.25  # the same letters in another order; names differ in their letters
NAME_AMID = 0.72  # a word such as `Wednesday`, which has the capital itself
NAME_OPENING = -0.04  # the same; `Petr` is another name than `Peter`

# Neighbours

CONTEXT = 0.66  # times the ln of how much commoner a pair is than by chance
SPLIT_CONTEXT = 0.53  # the same, between the two words of a split
SPLIT_PRIOR = 0.38  # times ln P(pair): set phrases are the ones that get run together
SPLIT_AT_COMMON = 1.49  # times how very common one of the two is, as few parts of compounds are
UNSEEN_SPLIT = 1.55  # two words that have not been seen together
EXTRA_SPACE = 1.92

# Where all that was typed is real words

REAL_WORD_PRIOR = 0.71  # times ln P(c)
REAL_WORD_CONTEXT = 0.84
JOINED_PRIOR = 0.82  # the same two, for two words that spell one
JOINED_CONTEXT = 0.59
REAL_WORD_EXTRA_SPACE = -4.33

# In a search box

QUERY_UNLISTED = -1.36
QUERY_WITHOUT_LIST = 2.87  # added where the lexicon has only the user's text
QUERY_CONTEXT = 0.72
QUERY_SPLIT = 6.74
QUERY_UNSEEN_SPLIT = -2.79
QUERY_SPLIT_WITH_TYPO = -3.11
QUERY_SEEN_APART = 0.04  # for leaving apart two words that have been seen together
QUERY_EXTRA_SPACE = 6.65
QUERY_EXTRA_SPACE_WITH_TYPO = 5.64
QUERY_REAL_WORD_EXTRA_SPACE = -0.5
