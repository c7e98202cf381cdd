# More programs of this folder.
