"""The kinds of result file that analyses write.

Each module has a function that describes its kind, which a job and a reporter share, and a FrameFile that turns the
frames into a table and a picture. ``formats.py`` lists those classes.
"""
