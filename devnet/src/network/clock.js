/** The real time, in Unix seconds. */
export const unixNow = () => Math.floor(Date.now() / 1000);
