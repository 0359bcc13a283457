"""The usual learners and the trivial ones, which an evolved model is compared with."""
