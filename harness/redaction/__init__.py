"""Recognise secrets, and mask them in all that is stored, printed or published."""
