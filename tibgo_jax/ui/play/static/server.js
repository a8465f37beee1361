// Requests to the server.

export const RETRY_MILLISECONDS = 3000;

// An error has `isRefusal` if the server understood the request, so that asking again would not help.
export async function ask(name, body) {
  const isFile = body instanceof Blob;
  let response;
  try {
    response = await fetch(`api/${name}`, { method: "POST", body: isFile ? body : JSON.stringify(body) });
  } catch {
    throw new Error("the server does not answer: is tibgo play still running? You can still save the game");
  }
  const answer = await response.json().catch(() => ({ error: `the server failed with status ${response.status}` }));
  if (!answer.error) return answer;
  throw Object.assign(new Error(answer.error), { games: answer.games, isRefusal: response.status === 400 });
}

// Asks until it is answered or refused, and tells `onFault` of each failure.
export async function insist(name, body, onFault) {
  for (;;) {
    try {
      return await ask(name, body);
    } catch (error) {
      if (error.isRefusal) throw error;
      onFault(error.message);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}
