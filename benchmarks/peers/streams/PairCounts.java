import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.zip.CRC32;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.LongDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * Pair counts in Kafka Streams. Arguments: broker, topic, number of baskets, state folder.
 *
 * <p>Each task counts its own partition in a changelogged store, which spares the repartition
 * topic that the DSL's groupBy would send every pair through. The store is in memory and has no
 * record cache: most pairs are rare, so RocksDB and the cache each only add to the cost.
 */
public class PairCounts {
  static final String STORE = "pairs";
  static final ObjectMapper JSON = new ObjectMapper();

  static class Counter implements Processor<byte[], byte[], Void, Void> {
    private final CountDownLatch remaining;
    private KeyValueStore<String, Long> counts;

    Counter(CountDownLatch remaining) {
      this.remaining = remaining;
    }

    @Override
    public void init(ProcessorContext<Void, Void> context) {
      counts = context.getStateStore(STORE);
    }

    @Override
    public void process(Record<byte[], byte[]> record) {
      String[] items = itemsOf(record.value());
      for (int a = 0; a < items.length; a++) {
        for (int b = a + 1; b < items.length; b++) {
          String pair = items[a] + '\t' + items[b];
          Long count = counts.get(pair);
          counts.put(pair, count == null ? 1 : count + 1);
        }
      }
      remaining.countDown();
    }
  }

  static String[] itemsOf(byte[] basket) {
    var items = new TreeSet<String>();
    try {
      JSON.readTree(basket).get("items").forEach(item -> items.add(item.asText()));
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    return items.toArray(String[]::new);
  }

  public static void main(String[] arguments) throws InterruptedException {
    String broker = arguments[0], application = "streams-" + UUID.randomUUID();
    var remaining = new CountDownLatch(Integer.parseInt(arguments[2]));

    var store =
        Stores.keyValueStoreBuilder(
            Stores.inMemoryKeyValueStore(STORE), Serdes.String(), Serdes.Long());
    var topology =
        new Topology()
            .addSource("baskets", arguments[1])
            .addProcessor("count", () -> new Counter(remaining), "baskets")
            .addStateStore(store, "count");

    var settings = new Properties();
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, application);
    settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, broker);
    settings.put(StreamsConfig.STATE_DIR_CONFIG, arguments[3]);
    settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class);
    settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class);
    settings.put(StreamsConfig.producerPrefix("batch.size"), 256 << 10);

    try (var streams = new KafkaStreams(topology, settings)) {
      streams.setStateListener(
          (state, before) -> {
            if (state == KafkaStreams.State.ERROR) Runtime.getRuntime().halt(1);
          });
      streams.start();
      remaining.await();
    } // closing flushes the changelog and commits
    double cpu = ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis() / 1e3;

    long total = 0, checksum = 0;
    for (var entry : readChangelog(broker, application + "-" + STORE + "-changelog").entrySet()) {
      String[] key = entry.getKey().split("\t");
      total += entry.getValue();
      checksum += entry.getValue() * crc(key[1]) * crc(key[2]);
    }
    System.out.printf(
        "{\"cpu\": %s, \"pairs\": %s, \"checksum\": %s}%n",
        cpu, total, Long.toUnsignedString(checksum));
  }

  /** What would survive a crash: the last count of each partition and pair. */
  static Map<String, Long> readChangelog(String broker, String topic) {
    var counts = new HashMap<String, Long>();
    Map<String, Object> settings = Map.of("bootstrap.servers", broker);
    try (var reader =
        new KafkaConsumer<>(settings, new StringDeserializer(), new LongDeserializer())) {
      var partitions =
          reader.partitionsFor(topic).stream()
              .map(info -> new TopicPartition(topic, info.partition()))
              .toList();
      reader.assign(partitions);
      reader.seekToBeginning(partitions);
      var ends = reader.endOffsets(partitions);
      while (partitions.stream().anyMatch(each -> reader.position(each) < ends.get(each))) {
        for (var change : reader.poll(Duration.ofSeconds(1))) {
          counts.put(change.partition() + "\t" + change.key(), change.value());
        }
      }
    }
    return counts;
  }

  static long crc(String item) {
    var crc = new CRC32();
    crc.update(item.getBytes(StandardCharsets.UTF_8));
    return crc.getValue();
  }
}
