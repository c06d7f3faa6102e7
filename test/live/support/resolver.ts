import { createSocket } from "node:dgram";
import { once } from "node:events";

const HEADER_BYTES = 12;

/** A DNS server on the lab's external network that answers every A query with `address`. */
export async function startResolver(address) {
  const socket = createSocket("udp4").on("message", (query, client) => {
    const question = query.subarray(HEADER_BYTES, query.indexOf(0, HEADER_BYTES) + 5);
    const isA = question.readUInt16BE(question.length - 4) === 1;
    const header = [query[0], query[1], 0x81, 0x80, 0, 1, 0, Number(isA), 0, 0, 0, 0];
    // A pointer to the question's name, type A, class IN, a TTL of 30 s, and four bytes.
    const answer = isA ? [0xc0, HEADER_BYTES, 0, 1, 0, 1, 0, 0, 0, 30, 0, 4, ...address.split(".").map(Number)] : [];
    socket.send(Buffer.from([...header, ...question, ...answer]), client.port, client.address);
  });
  await once(socket.bind(0, "203.0.113.1"), "listening");
  return { endpoint: `203.0.113.1:${socket.address().port}`, stop: () => socket.close() };
}
