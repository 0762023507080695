// What the browser remembers for this page. Each correction has an entry of its own, so that two
// tabs never write over each other's. An entry's name has the page's address, since all pages that
// are opened from files share one storage.

const PREFIX = "motionlens\n";

const memory = {
  here: `${PREFIX}${location.pathname}\n`,
  unstored: new Map(), // what the browser refused to store, which lasts until the page is closed
  hasFailed: false,

  get(name) {
    return this.unstored.has(name) ? this.unstored.get(name) : this.read(this.here + name);
  },

  /** Store a value, or remove the entry if that is null. */
  set(name, value) {
    try {
      if (value === null) localStorage.removeItem(this.here + name);
      else localStorage.setItem(this.here + name, JSON.stringify(value));
      this.unstored.delete(name);
    } catch {
      this.unstored.set(name, value);
      this.hasFailed = true;
    }
  },

  /** Read any entry of the storage. One that is missing or damaged is null. */
  read(key) {
    try {
      return JSON.parse(localStorage.getItem(key));
    } catch (error) {
      this.hasFailed ||= !(error instanceof SyntaxError);
      return null;
    }
  },

  /** List the entries of the pages at other addresses, each with its address and name. */
  elsewhere() {
    const keys = this.hasFailed ? [] : Object.keys(localStorage);
    return keys.filter(key => key.startsWith(PREFIX) && !key.startsWith(this.here)).map(key => {
      const [, address, name] = key.split("\n");
      return { key, address, name };
    });
  },
};
