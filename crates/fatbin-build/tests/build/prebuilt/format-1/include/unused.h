// No source includes this.
