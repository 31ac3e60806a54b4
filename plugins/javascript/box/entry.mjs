// Stands in for the program's entry, to which hooks.cjs resolves it. Its extension selects the ES module loader.
export {};
